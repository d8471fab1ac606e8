/* An event of the history: quick_unpack must make of it what protobuf-c does. */
#include <stdlib.h>
#include <string.h>

#include "dispatcher/store/quick_unpack.h"
#include "fuzz/fuzz.h"

/* After a byte that says whether there is one. */
static struct pack packed_again(const Pb__Event *event)
{
    struct pack packed = {0};

    pack_u8(&packed, event != NULL);
    if (event)
        message_pack(&packed, event);
    return packed;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    struct pack quick = packed_again(quick_unpack(&pb__event__descriptor, data, size, &arena));
    struct pack usual = packed_again(message_unpack(&pb__event__descriptor, data, size, &arena));

    if (quick.size != usual.size || memcmp(quick.data, usual.data, quick.size) != 0)
        abort();
    pack_release(&quick);
    pack_release(&usual);
    arena_release(&arena);
    return 0;
}
