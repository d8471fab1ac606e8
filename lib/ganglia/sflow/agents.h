/* What is kept of sFlow's agents from one datagram to the next. */
#pragma once

#include "base/hash.h"
#include "ganglia/sflow/measure.h"
#include "ganglia/sflow/wire.h"

/* An agent or a source that has been silent this long is forgotten, as its metrics are. */
enum { SFLOW_EXPIRY_SECONDS = 600, SFLOW_SOURCES_A_HOST = 4 };

struct sflow_agents;

/* A host, a virtual machine or a program, as one agent counts it. */
struct sflow_source {
    struct {
        char agent[INET6_ADDRSTRLEN + 2]; /* so that the key has no padding */
        uint32_t sub_agent, source_class, source_index;
    } key;
    bool has_sample;
    uint32_t sequence, uptime;
    double heard;
    struct sflow_readings *readings[SFLOW_RECORD_COUNT]; /* the last of each; for free() */
    UT_hash_handle hh;
};

struct sflow_agents *sflow_agents_create(void);
void sflow_agents_destroy(struct sflow_agents *agents);

/* The name of the agent at that address, or NULL. `offered`, unless NULL, names one that has none.
 * The first name sticks, since a host's history is filed under it. */
const char *sflow_agents_name(struct sflow_agents *agents, const char *address, const char *offered,
                              size_t most_hosts, double now);

/* Finds it or adds it. Fails with ENOSPC at SFLOW_SOURCES_A_HOST times `most_hosts`. */
struct sflow_source *sflow_agents_source(struct sflow_agents *agents,
                                         const struct sflow_datagram *datagram,
                                         const struct sflow_sample *sample, size_t most_hosts);

/* Cheap enough to call for each datagram. */
void sflow_agents_expire(struct sflow_agents *agents, double now);
