/* The frame of an sFlow version 5 datagram (sflow.org/sflow_version_5.txt): its samples of
 * counters, and their records. All of it points into the datagram. */
#pragma once

#include <netinet/in.h>

#include "base/pack.h"

struct sflow_datagram {
    char agent[INET6_ADDRSTRLEN];
    uint32_t sub_agent;
    uint32_t sequence;
    uint32_t uptime; /* milliseconds */

    uint32_t samples_left;
    struct unpack rest;
};

struct sflow_sample {
    uint32_t sequence;
    uint32_t source_class, source_index;

    uint32_t record_count;
    struct unpack records;
};

/* What a host or a virtual machine says of itself (sflow.org/sflow_host.txt). */
struct sflow_identity {
    char name[256];
    char uuid[sizeof "01234567-0123-0123-0123-0123456789ab"];
    const char *machine_type, *os_name; /* "" for one that has no name here */
    char release[256];
};

/* Whether it begins as sFlow does, and as no datagram of Ganglia's can. */
bool sflow_is_meant(const void *bytes, size_t size);

/* Fails with EBADMSG unless every sample of counters, and every record of those, is whole. */
int sflow_open(const void *bytes, size_t size, struct sflow_datagram *datagram);

/* Passes over samples of packets. */
bool sflow_next_sample(struct sflow_datagram *datagram, struct sflow_sample *sample);

/* The result has failed if there is no such record. */
struct unpack sflow_find_record(const struct sflow_sample *sample, uint32_t tag);

/* Returns whether the sample has one. */
bool sflow_read_identity(const struct sflow_sample *sample, struct sflow_identity *identity);
