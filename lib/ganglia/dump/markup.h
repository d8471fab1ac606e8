/* Writes Ganglia's XML. Text is bytes, declared as ISO-8859-1; whatever it holds, the document is
 * well-formed. */
#pragma once

#include <string.h>

#include "base/pack.h"
#include "ganglia/model/model.h"

struct markup_style {
    enum { MARKUP_GMOND, MARKUP_GMETAD } dialect;
    bool without_extras;
    const char *tags; /* for every host, in place of its own; or NULL */
    double now;       /* clock_monotonic */
    double wall;      /* clock_wall at the same moment */
};

/* Markup itself, such as "</HOST>\n". Inlined, the copy of a literal is a few moves. */
static inline void markup_raw(struct pack *out, const char *markup)
{
    size_t size = strlen(markup);

    if (size < out->capacity - out->size) {
        memcpy(out->data + out->size, markup, size);
        out->size += size;
    } else {
        pack_raw(out, markup, size);
    }
}

/* Each writes a space, then NAME="value". */
void markup_attribute(struct pack *out, const char *name, const char *value);
void markup_integer_attribute(struct pack *out, const char *name, int64_t value);

/* The declaration, the DTD and the start of GANGLIA_XML. */
void markup_open_document(struct pack *out, const struct markup_style *style);
void markup_open_cluster(struct pack *out, const struct cluster *cluster, int64_t localtime);
void markup_open_host(struct pack *out, const struct host *host, const struct markup_style *style);

/* Whole elements. `host` may be NULL. */
void markup_extras(struct pack *out, const struct metadata *metadata, const struct host *host,
                   const struct markup_style *style);
void markup_series(struct pack *out, const struct series *series, const struct markup_style *style);
void markup_host(struct pack *out, const struct host *host, const struct markup_style *style);

/* Writes the hosts after `cursor` until `out` holds `enough` bytes. True once none is left. */
bool markup_hosts(struct pack *out, size_t enough, const struct cluster *cluster,
                  struct cursor *cursor, const struct markup_style *style);
