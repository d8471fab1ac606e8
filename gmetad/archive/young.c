#include "archive/young.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#include "base/file.h"

enum { YOUTH_SECONDS = 86400, LARGEST_GROWN_FILE = 64 << 20 };

static size_t row_size(const struct header *header)
{
    return header->head->ds_cnt * sizeof(rrd_value_t);
}

static int64_t row_seconds(const struct header *header, size_t index)
{
    return (int64_t)(header->archives[index].pdp_cnt * header->head->pdp_step);
}

/* The place in `copy`, which begins with the header's bytes, of something in the header. */
static void *in_copy(const struct pack *copy, const struct header *header, const void *part)
{
    return copy->data + ((const uint8_t *)part - header->bytes.data);
}

static void add_unknown_rows(struct pack *out, const struct header *header, size_t count)
{
    const rrd_value_t unknown = NAN;

    for (size_t i = 0; i < count * header->head->ds_cnt; i++)
        pack_raw(out, &unknown, sizeof unknown);
}

static void make_young(const struct header *header, struct pack *young)
{
    pack_raw(young, header->bytes.data, header->bytes.size);
    for (size_t i = 0; i < header->head->rra_cnt && !young->failed; i++) {
        rra_def_t *archive = in_copy(young, header, &header->archives[i]);
        rra_ptr_t *row = in_copy(young, header, &header->rows[i]);
        /* The first row stays empty, and a day need not begin with a row. */
        unsigned long rows = (unsigned long)(YOUTH_SECONDS / row_seconds(header, i)) + 2;

        if (rows < archive->row_cnt) {
            header_cut_rows(archive, rows);
            row->cur_row = 0;
        }
        add_unknown_rows(young, header, archive->row_cnt);
    }
}

int young_cut(const char *path, struct error *error)
{
    struct header header;
    struct pack young = {0};
    int result = header_open(&header, path, O_RDWR, error);

    if (result == 0 && header.status.st_size <= LARGEST_GROWN_FILE && !header_forecasts(&header)) {
        make_young(&header, &young);
        if (young.failed)
            result = error_no_memory(error);
        else if (ftruncate(header.descriptor, (off_t)young.size) < 0 ||
                 file_write_at(header.descriptor, young.data, young.size, 0) < 0)
            result = error_system(error, "cannot write %s", path);
    }
    header_close(&header);
    pack_release(&young);
    return result;
}

int64_t young_growth(const struct header *header, uint32_t through)
{
    int64_t bytes = 0;
    bool would_wrap = false;

    for (size_t i = 0; i < header->head->rra_cnt; i++) {
        const rra_def_t *archive = &header->archives[i];
        int64_t missing = (int64_t)(header_full_rows(archive) - archive->row_cnt);
        int64_t seconds = row_seconds(header, i);

        would_wrap |= missing > 0 && through / seconds - *header->last_update / seconds >=
                                         (int64_t)(archive->row_cnt - header->rows[i].cur_row);
        bytes += missing * (int64_t)row_size(header);
    }
    return would_wrap && header->status.st_size + bytes <= LARGEST_GROWN_FILE ? bytes : 0;
}

static void make_grown(const struct header *header, struct unpack rows, struct pack *grown)
{
    pack_raw(grown, header->bytes.data, header->bytes.size);
    for (size_t i = 0; i < header->head->rra_cnt && !grown->failed; i++) {
        const rra_def_t *archive = &header->archives[i];
        size_t size = archive->row_cnt * row_size(header);
        const uint8_t *bytes = unpack_raw(&rows, size);

        header_restore_rows(in_copy(grown, header, archive));
        if ((grown->failed = !bytes))
            return;
        pack_raw(grown, bytes, size);
        add_unknown_rows(grown, header, header_full_rows(archive) - archive->row_cnt);
    }
}

int young_grow(const struct header *header, const char *path, struct error *error)
{
    struct pack young = {0}, grown = {0};
    int result = file_read(path, LARGEST_GROWN_FILE, &young, error);

    if (result == 0) {
        struct unpack rows = unpack_from(young.data, young.size);

        unpack_raw(&rows, header->bytes.size);
        make_grown(header, rows, &grown);
        result = grown.failed ? error_set(error, ENOMEM, "cannot grow %s", path)
                              : file_replace(path, grown.data, grown.size,
                                             header->status.st_mode & ACCESSPERMS, error);
    }
    pack_release(&young);
    pack_release(&grown);
    return result;
}
