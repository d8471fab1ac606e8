/* Takes Ganglia's bytes through libxml2 unharmed. Private to the reader.
 *
 * On the way in, every byte that could end the document is disguised as a character beyond ASCII.
 * That includes each '&', so libxml2 never expands an entity. On the way out that is undone. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Start it zeroed. */
struct disguise {
    uint8_t last_mark; /* the last byte that was not white space */
};

/* `out` has room for twice `size`. Returns the size of the UTF-8 in it. */
size_t text_disguise(struct disguise *disguise, const uint8_t *bytes, size_t size, uint8_t *out);

/* `out` has room for the value and a NUL. Returns the place after that NUL. */
char *text_restore(const uint8_t *value, const uint8_t *end, char *out);
