/* What the model's own files share. */
#pragma once

#include "ganglia/model/descriptions.h"
#include "ganglia/model/model.h"
#include "ganglia/model/roster.h"

struct model {
    struct model_settings settings;
    struct roster clusters;
    struct descriptions descriptions;
    size_t host_count;
    size_t series_count;
};

#define NOTIFY(model, event, subject)                                        \
    do {                                                                     \
        const struct model_observer *observer = &(model)->settings.observer; \
        if (observer->event)                                                 \
            observer->event(observer->context, subject);                     \
    } while (0)

/* The first value of a text field. It is shared, and never freed. */
extern const char MODEL_UNSPECIFIED[];
extern const char MODEL_EMPTY[];

int model_check_name(const struct model *model, const char *name);
int model_check_text(const struct model *model, const char *text);
int model_check_room(size_t count, size_t most);
int model_replace_text(const struct model *model, const char **field, const char *text);
void model_free_text(const char *text);

/* For roster_sweep: each frees its item if that is due at `now`, and everything is at INFINITY. */
bool series_free_if_due(void *item, double now);
bool host_free_if_due(void *item, double now);
bool model_is_due(double last, uint32_t dmax, double now);
