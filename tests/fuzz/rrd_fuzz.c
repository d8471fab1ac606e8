/* Any bytes as an RRD file. What gmetad's check lets through must be safe for librrd. */
#include <stdlib.h>
#include <string.h>

#include "archive/archive.h"
#include "base/file.h"
#include "base/folder.h"
#include "fuzz/fuzz.h"

enum { THEN = 1700000000 }; /* when the samples in seeds/rrd were last updated */

/* LeakSanitizer's, in the builds that have it. */
__attribute__((weak)) void __lsan_disable(void);
__attribute__((weak)) void __lsan_enable(void);

static void use_file(struct archive *archive, enum series_kind kind)
{
    static const struct sample items[] = {{1, THEN + 15, 1}, {5, THEN + 30, 2}, {2, THEN + 999, 1}};
    const struct samples samples = {"m.rrd", kind, 15, items, sizeof items / sizeof *items};
    const struct archive_query query = {"m.rrd", THEN - 600, THEN + 1200, .points = 20};
    struct archive_rows rows;
    struct error error;
    int64_t file_time;

    archive_update(archive, &samples, &file_time, &error);
    archive_fetch(archive, &query, &rows, &error);
    archive_rows_release(&rows);
}

/* librrd itself loses 16 bytes whenever it opens a file of rrdtool 1.0, sound or not. */
static bool is_of_a_leaky_version(const uint8_t *data, size_t size)
{
    enum { START = 4, LENGTH = 4 };

    return size >= START + LENGTH &&
           (memcmp(data + START, "0001", LENGTH) == 0 || memcmp(data + START, "0002", LENGTH) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char folder[] = "/dev/shm/vagus-fuzz-XXXXXX", path[PATH_MAX];
    const struct archive_settings settings = {.root = mkdtemp(folder)};
    struct archive *archive = archive_open(&settings, NULL);
    bool excused = __lsan_disable && is_of_a_leaky_version(data, size);

    if (excused)
        __lsan_disable();
    file_path(path, NULL, "%s/m.rrd", folder);
    for (enum series_kind kind = SERIES_GAUGE; kind <= SERIES_SUMMARY; kind++) {
        if (file_replace(path, data, size, 0600, NULL) < 0)
            abort();
        use_file(archive, kind);
    }
    if (excused)
        __lsan_enable();
    archive_close(archive);
    folder_remove(folder, NULL);
    return 0;
}
