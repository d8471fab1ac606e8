/* Short ways to write down what goes into the translation of version 1, and what comes out. */
#pragma once

#include "control/message.h"

/* Packs version 1's fields from words such as "4:7 s:name". Before the colon: 1, 4 or 8 for a
 * number of so many bytes, d for a double, s for a string, b for bytes with their length, r for
 * bytes without. In these '|' stands for a NUL and '_' for a space. "[" and "]" put a length before
 * the fields between them. */
void notation_pack(struct pack *out, const char *words);

/* Appends a message as "name=value name{...}", less the fields that are 0 or empty. It fails the
 * test at a string that is NULL. */
void notation_describe(struct pack *out, const void *message);

/* Ends the text with a NUL, and returns it. */
const char *notation_text(struct pack *text);
