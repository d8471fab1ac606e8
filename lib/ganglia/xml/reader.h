/* Reads Ganglia's XML as it arrives, plain or gzipped, in memory that does not grow with it.
 *
 * Text is bytes, whatever the document declares. Ganglia's gmond escapes too little, so a stray
 * '&', '<' or control byte in a text is put up with. Elements and attributes that we do not know
 * are passed over; a missing text is "" and a missing number 0. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "ganglia/datagram/metadata.h"

enum {
    XML_MOST_DEPTH = 32,
    XML_MOST_TAG_BYTES = 256 * 1024, /* of one tag, and of the DTD */
};
#define XML_MOST_BYTES (4ULL << 30)

struct xml_reader;

/* A GRID or a CLUSTER. */
struct xml_group {
    bool is_grid;
    const char *name;
    const char *url; /* a grid's AUTHORITY */
    const char *owner;
    const char *latlong;
    uint32_t localtime;
};

struct xml_host {
    const char *name;
    const char *address;
    const char *location;
    const char *tags;
    uint32_t age; /* TN */
    uint32_t tmax;
    uint32_t dmax;
    uint32_t started;
};

/* A METRIC of the last host, or a METRICS of the open group. */
struct xml_metric {
    struct metadata metadata;
    const char *value; /* or SUM */
    const char *exact; /* of a total whose value is rounded; otherwise "" */
    uint32_t age;
    uint32_t hosts; /* NUM */
};

/* Any function may be NULL. What they are given is valid during the call. */
struct xml_handlers {
    void (*group_begins)(void *context, const struct xml_group *group);
    void (*group_ends)(void *context);
    void (*host)(void *context, const struct xml_host *host);
    void (*metric)(void *context, const struct xml_metric *metric);
    void (*host_counts)(void *context, uint32_t up, uint32_t down);
    void (*sum)(void *context, const struct xml_metric *sum);
};

/* For one document. `handlers` must outlive it. */
struct xml_reader *xml_reader_create(const struct xml_handlers *handlers, void *context);
void xml_reader_destroy(struct xml_reader *reader);

/* Fails with EBADMSG at the first fault. All before it has been handled, and no more will be. */
int xml_reader_feed(struct xml_reader *reader, const void *bytes, size_t size, struct error *error);

/* Whether the document has been read to its end. At the end of input, false means cut off. */
bool xml_reader_is_complete(const struct xml_reader *reader);

/* Compressed input costs far more a byte, so a caller on an event loop feeds less at a time. */
bool xml_reader_is_compressed(const struct xml_reader *reader);
