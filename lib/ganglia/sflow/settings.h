/* Which of sFlow's counters are taken, besides those of the hosts themselves. */
#pragma once

#include <stdbool.h>

enum sflow_subject {
    SFLOW_HOST,
    SFLOW_VM,
    SFLOW_HTTP,
    SFLOW_MEMCACHE,
    SFLOW_JVM,
    SFLOW_SUBJECTS,
};

struct sflow_settings {
    bool accept[SFLOW_SUBJECTS];
    bool multiple[SFLOW_SUBJECTS]; /* names begin with that of the instance */
};

/* As in Ganglia. */
// clang-format off
#define SFLOW_DEFAULTS \
    {.accept = {[SFLOW_VM] = true, [SFLOW_HTTP] = true, [SFLOW_MEMCACHE] = true, \
                [SFLOW_JVM] = true}}
// clang-format on
