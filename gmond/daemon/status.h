/* What gmond counts of its own work: Ganglia's gstatus_module, and why datagrams were dropped. */
#pragma once

#include "listen/listeners.h"
#include "metric/metric.h"
#include "send/announcer.h"

/* All three must outlive it. */
struct source *status_source_create(const struct announcer *announcer,
                                    const struct listeners *listeners, const struct model *model);
