#include "control/ranks/unconfirmed.h"

#include <string.h>

void unconfirmed_add(struct unconfirmed *kept, uint16_t type, const void *body, size_t size)
{
    pack_u16(&kept->frames, type);
    pack_bytes(&kept->frames, body, size);
    kept->end++;
}

bool unconfirmed_confirm(struct unconfirmed *kept, uint32_t count)
{
    struct unpack rest = unpack_from(kept->frames.data, kept->frames.size);
    size_t size;

    /* The numbers may wrap. */
    if (count - kept->first > kept->end - kept->first)
        return false;
    for (; kept->first != count; kept->first++) {
        unpack_u16(&rest);
        unpack_bytes(&rest, &size);
    }
    kept->frames.size = rest.failed ? 0 : rest.left;
    if (kept->frames.size > 0)
        memmove(kept->frames.data, rest.next, rest.left);
    return true;
}

void unconfirmed_each(const struct unconfirmed *kept,
                      void (*send)(void *context, uint16_t type, const void *body, size_t size),
                      void *context)
{
    struct unpack rest = unpack_from(kept->frames.data, kept->frames.size);

    while (rest.left > 0 && !rest.failed) {
        uint16_t type = unpack_u16(&rest);
        size_t size;
        const uint8_t *body = unpack_bytes(&rest, &size);

        if (!rest.failed)
            send(context, type, body, size);
    }
}
