/* Strings one after another, each with its NUL. */
#pragma once

#include "base/pack.h"

struct string_list {
    const char *bytes;
    size_t size;
};

#define STRING_LIST_EACH(item, list)                                                            \
    for (const char *(item) = (list).bytes; (list).size && (item) < (list).bytes + (list).size; \
         (item) += __builtin_strlen(item) + 1)

/* For a list of keys and values in turn. A last key without a value is left out. */
#define STRING_LIST_EACH_PAIR(key, value, list) \
    for (const char *(key) = NULL, *(value) = NULL; string_list_next_pair(list, &(key), &(value));)

/* For that macro. */
bool string_list_next_pair(struct string_list list, const char **key, const char **value);

/* Build a list by adding to a pack, then look at it. The view lasts until the pack changes. */
void string_list_add(struct pack *pack, const char *item);
struct string_list string_list_of(const struct pack *pack);

/* Adds items up to a NULL. */
void string_list_add_all(struct pack *pack, ...) __attribute__((sentinel));

/* Points to the items, and has room for `extra` more and a NULL. The caller frees it. */
char **string_list_array(struct string_list list, size_t extra);

size_t string_list_count(struct string_list list);
bool string_list_equal(struct string_list one, struct string_list other);
bool string_list_has(struct string_list list, const char *item);

/* In a list of NAME=VALUE: the first value of that name, or NULL. */
const char *string_list_value(struct string_list list, const char *name);

/* Adds to the last item instead, after a comma; to an empty list, as its first. */
void string_list_join(struct pack *pack, const char *item);

void string_list_pack(struct pack *out, struct string_list list);
struct string_list string_list_unpack(struct unpack *in);
