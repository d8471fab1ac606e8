/* The two datagrams that tell of a metric. */
#pragma once

#include <limits.h>

#include "base/pack.h"
#include "config/config.h"
#include "metric/metric.h"

/* Who sends, and how much fits. */
struct speaker {
    char name[HOST_NAME_MAX + 1];
    const char *spoof; /* goes in place of the name; or NULL */
    size_t most_bytes;
};

struct speaker speaker_of(const struct config *config);

/* Each replaces the content of `out`, and fails for what does not fit in a datagram. Metadata is
 * sent without its summary rather than not at all. */
int message_describe(const struct speaker *speaker, const struct metric_description *description,
                     struct pack *out, struct error *error);
int message_report(const struct speaker *speaker, const struct metric_description *description,
                   const struct reading *reading, struct pack *out, struct error *error);
