/* Any bytes as a journal segment; and as one record among others, which must all come back. */
#include <stdlib.h>
#include <string.h>

#include "base/journal/segment.h"
#include "fuzz/fuzz.h"

static const struct segment SEGMENT = {.number = 1, .mark = 0x4d41524b};
static const struct segment_format FORMAT = {"fuzz", 1};

static int add_size(void *total, struct journal_record *record, struct error *error UNUSED)
{
    *(size_t *)total += record->body.left;
    return 0;
}

static size_t replay(const struct pack *content, uint64_t *damaged)
{
    size_t total = 0;

    segment_replay(&SEGMENT, &FORMAT, content, add_size, &total, damaged, NULL);
    return total;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pack content = {0}, batch = {0};
    uint64_t damaged = 0;

    pack_raw(&content, data, size);
    if (replay(&content, &damaged) + damaged > size)
        abort();

    for (int i = 0; i < 2; i++) {
        size_t offset = journal_begin(&batch, 1);

        pack_raw(&batch, data, size);
        journal_end(&batch, offset);
    }
    segment_seal(&batch, SEGMENT.mark);
    pack_reset(&content);
    segment_pack_header(&content, &FORMAT);
    pack_raw(&content, batch.data, batch.size);
    damaged = 0;
    if (replay(&content, &damaged) != 2 * size || damaged > 0)
        abort();
    pack_release(&content);
    pack_release(&batch);
    return 0;
}
