/* Takes sFlow's counters into a cluster, as the metrics that Ganglia's gmond makes of them. A host
 * appears once its agent has sent its name, and its rates with the second sample. */
#pragma once

#include "ganglia/model/model.h"
#include "ganglia/sflow/settings.h"

struct sflow_collector;

/* `cluster` must outlive it. */
struct sflow_collector *sflow_collector_create(struct cluster *cluster);
void sflow_collector_configure(struct sflow_collector *collector,
                               const struct sflow_settings *settings);
void sflow_collector_destroy(struct sflow_collector *collector);

/* Fails with EBADMSG, having taken nothing, for a datagram that is not whole. With any other errno,
 * which is the model's, it has taken what it could. */
int sflow_collect(struct sflow_collector *collector, const void *bytes, size_t size, double now);
