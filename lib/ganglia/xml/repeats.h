/* The EXTRA_DATA elements that a document has had so far, by their bytes. Every host repeats them,
 * and they are most of the XML, so each is parsed only once. Private to the reader. */
#pragma once

#include "ganglia/datagram/metadata.h"

/* Start it zeroed. */
struct repeats {
    struct repeat *table;
    size_t bytes;
};

/* Returns the length of the first whole element in the bytes, and where it starts; or 0. */
size_t repeats_next(const uint8_t *bytes, size_t size, const uint8_t **start);

/* Gives `metadata` the extras of the element, and returns its count of lines; or -1 if it is new.
 */
int repeats_recall(const struct repeats *repeats, const uint8_t *element, size_t size,
                   struct metadata *metadata);

/* Past a megabyte, it keeps no more. */
void repeats_keep(struct repeats *repeats, const uint8_t *element, size_t size,
                  const struct metadata *metadata);
void repeats_release(struct repeats *repeats);
