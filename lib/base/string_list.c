#include "base/string_list.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void string_list_add(struct pack *pack, const char *item)
{
    pack_raw(pack, item, strlen(item) + 1);
}

void string_list_join(struct pack *pack, const char *item)
{
    if (pack->size > 0 && !pack->failed)
        pack->data[pack->size - 1] = ',';
    string_list_add(pack, item);
}

struct string_list string_list_of(const struct pack *pack)
{
    return (struct string_list){(const char *)pack->data, pack->size};
}

size_t string_list_count(struct string_list list)
{
    size_t count = 0;

    STRING_LIST_EACH (item, list)
        count++;
    return count;
}

bool string_list_next_pair(struct string_list list, const char **key, const char **value)
{
    size_t at = *value ? (size_t)(*value - list.bytes) + strlen(*value) + 1 : 0;

    if (at >= list.size)
        return false;
    *key = list.bytes + at;
    *value = *key + strlen(*key) + 1;
    return *value < list.bytes + list.size;
}

bool string_list_equal(struct string_list one, struct string_list other)
{
    return one.size == other.size &&
           (one.size == 0 || memcmp(one.bytes, other.bytes, one.size) == 0);
}

bool string_list_has(struct string_list list, const char *item)
{
    STRING_LIST_EACH (held, list)
        if (strcmp(held, item) == 0)
            return true;
    return false;
}

void string_list_pack(struct pack *out, struct string_list list)
{
    pack_bytes(out, list.bytes, list.size);
}

struct string_list string_list_unpack(struct unpack *in)
{
    struct string_list list;

    list.bytes = (const char *)unpack_bytes(in, &list.size);
    if (list.size > 0 && list.bytes[list.size - 1] != '\0') {
        in->failed = true;
        list.size = 0;
    }
    return list;
}

void string_list_add_all(struct pack *pack, ...)
{
    va_list items;

    va_start(items, pack);
    for (const char *item; (item = va_arg(items, const char *));)
        string_list_add(pack, item);
    va_end(items);
}

char **string_list_array(struct string_list list, size_t extra)
{
    char **array = calloc(string_list_count(list) + extra + 1, sizeof *array);
    size_t count = 0;

    if (array)
        STRING_LIST_EACH (item, list)
            array[count++] = (char *)item;
    return array;
}

const char *string_list_value(struct string_list list, const char *name)
{
    size_t length = strlen(name);

    STRING_LIST_EACH (entry, list)
        if (strncmp(entry, name, length) == 0 && entry[length] == '=')
            return entry + length + 1;
    return NULL;
}
