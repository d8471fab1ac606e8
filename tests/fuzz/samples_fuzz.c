/* The records of gmetad's journal. What is recovered must be in order, and counted. */
#include <stdlib.h>

#include "base/folder.h"
#include "fuzz/frames.h"
#include "fuzz/fuzz.h"
#include "store/overlay.h"
#include "store/records.h"

static void append_records(struct journal *journal, struct unpack input)
{
    struct pack batch = {0};
    struct unpack body;
    uint16_t type;

    while (next_frame(&input, &type, &body)) {
        size_t offset = journal_begin(&batch, type);

        pack_raw(&batch, body.next, body.left);
        journal_end(&batch, offset);
    }
    if (journal_append(journal, &batch, NULL) < 0)
        abort();
    pack_release(&batch);
}

static void check_backlog(const struct backlog *backlog)
{
    const struct archive_query query = {.start = 1700000000, .end = 1700003600};
    struct samples samples = backlog_samples(backlog);
    struct archive_rows rows = {0};

    for (size_t i = 1; i < samples.count; i++)
        if (samples.items[i].time <= samples.items[i - 1].time)
            abort();
    if (overlay_samples(&rows, &query, &samples) < 0)
        abort();
    archive_rows_release(&rows);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char folder[] = "/dev/shm/vagus-fuzz-XXXXXX";
    struct journal *journal = journal_open(mkdtemp(folder), RECORDS_KIND, RECORDS_VERSION, NULL);
    struct backlog_table table = {0};
    uint64_t damaged;

    append_records(journal, unpack_from(data, size));
    journal_rotate(journal);
    if (records_recover(journal, &table, &damaged, NULL) < 0 || damaged > 0)
        abort();
    while (table.first) {
        check_backlog(table.first);
        backlog_remove(&table, table.first);
    }
    if (table.samples > 0 || table.bytes > 0)
        abort();
    journal_close(journal);
    folder_remove(folder, NULL);
    return 0;
}
