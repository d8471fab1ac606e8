#include "base/json.h"

#include <math.h>
#include <string.h>

static const char replacement[] = "\xef\xbf\xbd";

/* The size of the character at `text`, or 0 if it is ill-formed by table 3-7 of Unicode. */
static size_t character_size(const uint8_t *text, size_t left)
{
    uint8_t lead = text[0];

    if (lead < 0x80)
        return 1;
    size_t size = lead < 0xc2 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : lead < 0xf5 ? 4 : 0;
    if (!size || size > left)
        return 0;
    uint8_t lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    uint8_t highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    if (text[1] < lowest || text[1] > highest)
        return 0;
    for (size_t i = 2; i < size; i++)
        if ((text[i] & 0xc0) != 0x80)
            return 0;
    return size;
}

static size_t valid_length(const uint8_t *text, size_t size)
{
    size_t length = 0, next;

    while (length < size && (next = character_size(text + length, size - length)))
        length += next;
    return length;
}

void pack_as_utf8(struct pack *out, const void *bytes, size_t size)
{
    const uint8_t *text = bytes;

    for (size_t at = 0; at < size; at++) {
        size_t length = valid_length(text + at, size - at);

        pack_raw(out, text + at, length);
        at += length;
        if (at < size)
            pack_text(out, replacement);
    }
}

json_t *json_of_bytes(const void *bytes, size_t size)
{
    if (valid_length(bytes, size) == size)
        return json_stringn_nocheck(size ? bytes : "", size);

    struct pack repaired = {0};
    pack_as_utf8(&repaired, bytes, size);
    json_t *string =
        repaired.failed ? NULL : json_stringn_nocheck((const char *)repaired.data, repaired.size);
    pack_release(&repaired);
    return string;
}

json_t *json_of_text(const char *text)
{
    return text ? json_of_bytes(text, strlen(text)) : json_null();
}

json_t *json_of_number(double number)
{
    if (!isfinite(number))
        return json_null();
    if (fabs(number) < 0x1p53 && number == trunc(number))
        return json_integer((json_int_t)number);
    return json_real(number);
}

void json_append(json_t **array, json_t *item)
{
    if (json_array_append_new(*array, item) < 0) {
        json_decref(*array);
        *array = NULL;
    }
}

json_t *json_merge(json_t *object, json_t *more)
{
    if (json_object_update_new(object, more) == 0)
        return object;
    json_decref(object);
    return NULL;
}

double json_get_number(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);

    return json_is_number(value) ? json_number_value(value) : NAN;
}

const char *json_get_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));

    return text ? text : "";
}
