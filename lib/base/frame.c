#include "base/frame.h"

#include <endian.h>
#include <errno.h>
#include <string.h>

size_t frame_begin(struct pack *out, uint16_t type)
{
    size_t offset = out->size;

    pack_u32(out, 0);
    pack_u16(out, type);
    return offset;
}

void frame_end(struct pack *out, size_t offset)
{
    if (out->failed || out->size - offset - FRAME_HEADER_SIZE > FRAME_MAX_BODY) {
        out->failed = true;
        return;
    }

    uint32_t size = htobe32((uint32_t)(out->size - offset - FRAME_HEADER_SIZE));
    memcpy(out->data + offset, &size, sizeof size);
}

int frame_read_header(const uint8_t header[FRAME_HEADER_SIZE], uint16_t *type, size_t *body_size)
{
    struct unpack in = unpack_from(header, FRAME_HEADER_SIZE);

    *body_size = unpack_u32(&in);
    *type = unpack_u16(&in);
    if (*body_size > FRAME_MAX_BODY) {
        errno = EMSGSIZE;
        return -1;
    }
    return 0;
}
