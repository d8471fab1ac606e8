#include "base/pack.h"

#include <endian.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 256 };

void pack_reset(struct pack *pack)
{
    pack->size = 0;
    pack->failed = false;
}

void pack_release(struct pack *pack)
{
    free(pack->data);
    *pack = (struct pack){0};
}

static bool grow(struct pack *pack, size_t extra)
{
    if (extra > SIZE_MAX / 4 - pack->size)
        return false;

    size_t capacity = pack->capacity ? 2 * pack->capacity : FIRST_CAPACITY;
    if (capacity < pack->size + extra)
        capacity = pack->size + extra;

    uint8_t *data = realloc(pack->data, capacity);
    if (!data)
        return false;
    pack->data = data;
    pack->capacity = capacity;
    return true;
}

uint8_t *pack_extend(struct pack *pack, size_t size)
{
    if (!pack->failed && (!pack->data || size > pack->capacity - pack->size))
        pack->failed = !grow(pack, size);
    if (pack->failed)
        return NULL;
    pack->size += size;
    return pack->data + pack->size - size;
}

void pack_raw(struct pack *pack, const void *bytes, size_t size)
{
    uint8_t *place = pack_extend(pack, size);

    if (place && size > 0)
        memcpy(place, bytes, size);
}

void pack_text(struct pack *pack, const char *text)
{
    pack_raw(pack, text, strlen(text));
}

void pack_u8(struct pack *pack, uint8_t value)
{
    pack_raw(pack, &value, sizeof value);
}

void pack_u16(struct pack *pack, uint16_t value)
{
    value = htobe16(value);
    pack_raw(pack, &value, sizeof value);
}

void pack_u32(struct pack *pack, uint32_t value)
{
    value = htobe32(value);
    pack_raw(pack, &value, sizeof value);
}

void pack_u64(struct pack *pack, uint64_t value)
{
    value = htobe64(value);
    pack_raw(pack, &value, sizeof value);
}

void pack_double(struct pack *pack, double value)
{
    uint64_t bits;

    memcpy(&bits, &value, sizeof bits);
    pack_u64(pack, bits);
}

void pack_bytes(struct pack *pack, const void *bytes, size_t size)
{
    if (size > UINT32_MAX)
        pack->failed = true;
    pack_u32(pack, (uint32_t)size);
    pack_raw(pack, bytes, size);
}

void pack_string(struct pack *pack, const char *text)
{
    if (!text)
        text = "";
    pack_bytes(pack, text, strlen(text) + 1);
}

void pack_format(struct pack *pack, const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        pack->failed = true;
        return;
    }
    pack_raw(pack, text, (size_t)length + 1);
    free(text);
}
