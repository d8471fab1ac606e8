/* A metric's family and labels, such as disk_busy and device=sda for disk_busy_sda.
 *
 * They travel as the extras FAMILY and LABEL_device, so the name on the wire and on disk stays flat
 * and stock Ganglia stores the metric as any other. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "ganglia/datagram/metadata.h"

#define FAMILY_EXTRA "FAMILY"
#define LABEL_EXTRA_PREFIX "LABEL_"
/* An extra, with any value, on a metric that an earlier release sent without labels. /metrics then
 * goes on showing it under its flat name too. */
#define WAS_FLAT_EXTRA "WAS_FLAT"

enum { METRIC_MOST_LABELS = 16 };

struct metric_label {
    const char *key;
    const char *value;
};

/* A metric that names no family is a family of its own. */
const char *metadata_family(const struct metadata *metadata);

/* "" if it has no such label. */
const char *metadata_label(const struct metadata *metadata, const char *key);

/*     for (size_t at = 0; metadata_next_label(metadata, &at, &label);)
 * Skips labels with a bad key or no value, and all but the first of one key. */
bool metadata_next_label(const struct metadata *metadata, size_t *at, struct metric_label *label);

/* As in Prometheus: letters, digits and _, and no digit first. */
bool label_key_is_valid(const char *key);
