#include "ganglia/sflow/agents.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SWEEP_EVERY_SECONDS = 60 };

struct agent {
    char address[INET6_ADDRSTRLEN];
    double heard;
    UT_hash_handle hh;
    char name[];
};

struct sflow_agents {
    struct agent *named;
    struct sflow_source *sources;
    double next_sweep;
};

struct sflow_agents *sflow_agents_create(void)
{
    return calloc(1, sizeof(struct sflow_agents));
}

void sflow_agents_destroy(struct sflow_agents *agents)
{
    if (agents)
        sflow_agents_expire(agents, INFINITY);
    free(agents);
}

static void *allocate_below_cap(size_t size, size_t count, size_t most)
{
    errno = ENOSPC;
    return count < most ? calloc(1, size) : NULL;
}

const char *sflow_agents_name(struct sflow_agents *agents, const char *address, const char *offered,
                              size_t most_hosts, double now)
{
    struct agent *agent;

    HASH_FIND_STR(agents->named, address, agent);
    if (!agent) {
        if (!offered || !(agent = allocate_below_cap(sizeof *agent + strlen(offered) + 1,
                                                     HASH_COUNT(agents->named), most_hosts)))
            return NULL;
        memcpy(agent->address, address, strlen(address));
        memcpy(agent->name, offered, strlen(offered));
        HASH_ADD_STR(agents->named, address, agent);
        if (HASH_ADD_FAILED(agent)) {
            free(agent);
            return NULL;
        }
    }
    agent->heard = now;
    return agent->name;
}

struct sflow_source *sflow_agents_source(struct sflow_agents *agents,
                                         const struct sflow_datagram *datagram,
                                         const struct sflow_sample *sample, size_t most_hosts)
{
    struct sflow_source wanted = {.key = {.sub_agent = datagram->sub_agent,
                                          .source_class = sample->source_class,
                                          .source_index = sample->source_index}};
    struct sflow_source *source;

    memcpy(wanted.key.agent, datagram->agent, strlen(datagram->agent));
    HASH_FIND(hh, agents->sources, &wanted.key, sizeof wanted.key, source);
    if (source || !(source = allocate_below_cap(sizeof *source, HASH_COUNT(agents->sources),
                                                SFLOW_SOURCES_A_HOST * most_hosts)))
        return source;
    *source = wanted;
    HASH_ADD(hh, agents->sources, key, sizeof source->key, source);
    if (!HASH_ADD_FAILED(source))
        return source;
    free(source);
    return NULL;
}

void sflow_agents_expire(struct sflow_agents *agents, double now)
{
    if (now < agents->next_sweep)
        return;
    agents->next_sweep = now + SWEEP_EVERY_SECONDS;

    for (struct agent *agent = agents->named, *next; agent; agent = next) {
        next = agent->hh.next;
        if (now - agent->heard <= SFLOW_EXPIRY_SECONDS)
            continue;
        HASH_DELETE(hh, agents->named, agent); // NOLINT(clang-analyzer-unix.Malloc)
        free(agent);
    }
    for (struct sflow_source *source = agents->sources, *next; source; source = next) {
        next = source->hh.next;
        if (now - source->heard <= SFLOW_EXPIRY_SECONDS)
            continue;
        HASH_DELETE(hh, agents->sources, source); // NOLINT(clang-analyzer-unix.Malloc)
        for (size_t i = 0; i < SFLOW_RECORD_COUNT; i++)
            free(source->readings[i]);
        free(source);
    }
}
