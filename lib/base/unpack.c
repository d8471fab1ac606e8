#include "base/pack.h"

#include <endian.h>
#include <string.h>

struct unpack unpack_from(const void *bytes, size_t size)
{
    return (struct unpack){.next = bytes ? bytes : "", .left = size};
}

const uint8_t *unpack_raw(struct unpack *unpack, size_t size)
{
    if (unpack->failed || size > unpack->left) {
        unpack->failed = true;
        return NULL;
    }
    unpack->next += size;
    unpack->left -= size;
    return unpack->next - size;
}

static void copy_out(struct unpack *unpack, void *value, size_t size)
{
    const uint8_t *bytes = unpack_raw(unpack, size);

    if (bytes)
        memcpy(value, bytes, size);
}

uint8_t unpack_u8(struct unpack *unpack)
{
    uint8_t value = 0;

    copy_out(unpack, &value, sizeof value);
    return value;
}

uint16_t unpack_u16(struct unpack *unpack)
{
    uint16_t value = 0;

    copy_out(unpack, &value, sizeof value);
    return be16toh(value);
}

uint32_t unpack_u32(struct unpack *unpack)
{
    uint32_t value = 0;

    copy_out(unpack, &value, sizeof value);
    return be32toh(value);
}

uint64_t unpack_u64(struct unpack *unpack)
{
    uint64_t value = 0;

    copy_out(unpack, &value, sizeof value);
    return be64toh(value);
}

double unpack_double(struct unpack *unpack)
{
    uint64_t bits = unpack_u64(unpack);
    double value;

    memcpy(&value, &bits, sizeof value);
    return value;
}

const uint8_t *unpack_bytes(struct unpack *unpack, size_t *size)
{
    size_t declared = unpack_u32(unpack);
    const uint8_t *bytes = unpack_raw(unpack, declared);

    *size = bytes ? declared : 0;
    return bytes ? bytes : (const uint8_t *)"";
}

const char *unpack_string(struct unpack *unpack)
{
    size_t size;
    const char *text = (const char *)unpack_bytes(unpack, &size);

    if (size == 0 || strnlen(text, size) != size - 1) {
        unpack->failed = true;
        return "";
    }
    return text;
}
