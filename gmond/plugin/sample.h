/* A metric as a plugin or gmetric gives it, and how its family and labels make its name. */
#pragma once

#include "base/error.h"
#include "ganglia/datagram/labels.h"
#include "ganglia/model/model.h"
#include "metric/metric.h"

/* Those past METRIC_MOST_LABELS only join the name. */
enum { SAMPLE_MOST_LABELS = 64, SAMPLE_KEY_SIZE = 128 };

/* Its strings point into itself, and into the text that it was read from. */
struct sample {
    struct metric_description description;
    struct reading reading;

    const char *family;
    const char *own_name; /* NULL to have the labels join the family's name */
    struct metric_label labels[SAMPLE_MOST_LABELS];
    size_t label_count;
    bool was_flat; /* it may have been sent under the same name, before it had labels */

    char name[MODEL_NAME_SIZE];
    char family_name[MODEL_NAME_SIZE];
    char series[MODEL_NAME_SIZE]; /* as Prometheus writes it */
    char keys[METRIC_MOST_LABELS][SAMPLE_KEY_SIZE];
    char format[sizeof "%+032.20f"];
    struct extra extras[METADATA_MOST_EXTRAS];
    size_t own_extra_count; /* those of the family and the labels follow them */
};

/* Empties it, for a metric of that family. */
void sample_begin(struct sample *sample, const char *family);

/* An empty value is no label, as in Prometheus. The value is made safe. */
int sample_add_label(struct sample *sample, const char *key, char *value, struct error *error);
int sample_add_extra(struct sample *sample, const char *name, const char *value,
                     struct error *error);

/* Sets the description's name and extras, and its title if it has none. Call it again after any
 * change of the family or the labels. */
int sample_compose(struct sample *sample, struct error *error);

/* Whether a name keeps this character. */
bool sample_name_keeps(char character);

/* Ganglia's gmond copies extras into its XML unescaped, so one quote would spoil that for a whole
 * cluster. This turns " into ', and < and & into _. Returns `text`. */
char *sample_make_safe(char *text);
