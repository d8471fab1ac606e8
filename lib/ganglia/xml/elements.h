/* Turns libxml2's elements into the calls of struct xml_handlers. Private to the reader. */
#pragma once

#include "ganglia/xml/reader.h"

/* Room for the texts of a metric and its extras. */
enum { ELEMENTS_TEXT_BYTES = 64 * 1024 };

enum element {
    ELEMENT_UNKNOWN, /* or out of its place; all inside it is unknown too */
    ELEMENT_DOCUMENT,
    ELEMENT_ROOT,
    ELEMENT_GRID,
    ELEMENT_CLUSTER,
    ELEMENT_HOST,
    ELEMENT_METRIC,
    ELEMENT_HOSTS,
    ELEMENT_METRICS,
    ELEMENT_EXTRA_DATA,
    ELEMENT_EXTRA,
};

/* Set the first two members, and zero the rest. */
struct elements {
    const struct xml_handlers *handlers;
    void *context;
    enum element open[XML_MOST_DEPTH];
    unsigned depth;
    bool complete;
    uint32_t localtime; /* of the last group */

    uint64_t metric_count;
    struct xml_metric metric; /* is handed over at its end, with its extras */
    struct extra extras[METADATA_MOST_EXTRAS];
    size_t text_size;
    char text[ELEMENTS_TEXT_BYTES];
};

/* `attributes` is as SAX2 gives it: five pointers for each. */
int elements_open(struct elements *elements, const char *name, int attribute_count,
                  const uint8_t **attributes, struct error *error);
void elements_close(struct elements *elements);

/* Whether the innermost open element is a metric or a sum. */
bool elements_is_in_metric(const struct elements *elements);
