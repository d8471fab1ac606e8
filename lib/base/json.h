/* Converts our values to JSON. jansson refuses NaN and invalid UTF-8, which would drop a field or
 * shift an array; these functions accept them. Both return NULL only when memory has run out. */
#pragma once

#include <jansson.h>

#include "base/pack.h"

/* Reads `text` as UTF-8, with U+FFFD for each byte that is not. NULL becomes null. */
json_t *json_of_text(const char *text);
json_t *json_of_bytes(const void *bytes, size_t size);

/* Whole numbers become integers, and what is not finite becomes null. */
json_t *json_of_number(double number);

/* Takes over `item`. A failure releases the array and leaves NULL, which jansson's calls pass on,
 * so that no array is ever short of an item. */
void json_append(json_t **array, json_t *item);

/* Takes over both objects, and returns the first with the keys of the second; or NULL. */
json_t *json_merge(json_t *object, json_t *more);

/* Appends what json_of_bytes would hold, for other formats that demand UTF-8. */
void pack_as_utf8(struct pack *out, const void *bytes, size_t size);

double json_get_number(const json_t *object, const char *key);    /* NaN if it is none */
const char *json_get_text(const json_t *object, const char *key); /* "" if it is none */
