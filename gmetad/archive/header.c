#include "archive/header.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file.h"

enum {
    FIRST_READ = 4096,
    MOST_SOURCES = 16,
    MOST_ARCHIVES = 256,
    FIRST_TYPE_OFFSET = sizeof(stat_head_t) + offsetof(ds_def_t, dst),
};
enum { PAR_CUT_MARK = 8, PAR_FULL_ROWS = 9, CUT_MARK = 0x56616731 /* "Vag1" */ };
#define LONGEST_SPAN (1UL << 31)

static const char *const SOURCE_TYPES[] = {"GAUGE",    "COUNTER", "DERIVE",  "ABSOLUTE",
                                           "DCOUNTER", "DDERIVE", "COMPUTE", NULL};
static const char *const CONSOLIDATIONS[] = {"AVERAGE", "MIN", "MAX", "LAST", NULL};
static const char *const SEASONS[] = {"SEASONAL", "DEVSEASONAL", NULL};
static const char *const FORECASTS[] = {"HWPREDICT",  "MHWPREDICT", "SEASONAL", "DEVSEASONAL",
                                        "DEVPREDICT", "FAILURES",   NULL};

/* Reads on until there are `size` bytes. Returns how many there are. */
static ssize_t read_up_to(struct header *header, size_t size)
{
    size_t have = header->bytes.size;

    if (have >= size)
        return (ssize_t)have;

    uint8_t *place = pack_extend(&header->bytes, size - have);
    ssize_t got = place ? pread(header->descriptor, place, size - have, (off_t)have) : -1;
    header->bytes.size = have + (got > 0 ? (size_t)got : 0);
    return got < 0 ? -1 : (ssize_t)header->bytes.size;
}

static bool is_plausible(const stat_head_t *head)
{
    return memcmp(head->cookie, RRD_COOKIE, sizeof RRD_COOKIE) == 0 &&
           memcmp(head->version, "0001", sizeof head->version) >= 0 &&
           memcmp(head->version, RRD_VERSION5, sizeof head->version) <= 0 &&
           head->float_cookie == FLOAT_COOKIE && head->ds_cnt > 0 && head->ds_cnt <= MOST_SOURCES &&
           head->rra_cnt > 0 && head->rra_cnt <= MOST_ARCHIVES && head->pdp_step > 0 &&
           head->pdp_step < LONGEST_SPAN;
}

static bool holds_its_rows(const struct header *header)
{
    uint64_t size = header->bytes.size;

    for (size_t i = 0; i < header->head->rra_cnt; i++) {
        const rra_def_t *archive = &header->archives[i];

        if (archive->row_cnt >= LONGEST_SPAN || header->rows[i].cur_row >= archive->row_cnt ||
            archive->pdp_cnt == 0 || archive->pdp_cnt > LONGEST_SPAN / header->head->pdp_step)
            return false;
        size += archive->row_cnt * header->head->ds_cnt * sizeof(rrd_value_t);
    }
    return size <= (uint64_t)header->status.st_size && *header->last_update >= 0 &&
           *header->last_update <= UINT32_MAX;
}

static bool is_among(const char *name, size_t size, const char *const *names)
{
    while (*names && strncmp(name, *names, size) != 0)
        names++;
    return *names != NULL;
}

static bool forecasts(const rra_def_t *archive)
{
    return is_among(archive->cf_nam, CF_NAM_SIZE, FORECASTS);
}

/* librrd notices an unknown name only in the middle of an update, and then leaks. */
static bool names_are_known(const struct header *header)
{
    for (size_t i = 0; i < header->head->ds_cnt; i++)
        if (!is_among(header->sources[i].dst, DST_SIZE, SOURCE_TYPES))
            return false;
    for (size_t i = 0; i < header->head->rra_cnt; i++)
        if (!is_among(header->archives[i].cf_nam, CF_NAM_SIZE, CONSOLIDATIONS) &&
            !forecasts(&header->archives[i]))
            return false;
    return true;
}

/* librrd uses these parameters as indices, unchecked, and crashes on a season of one row. */
static bool forecasts_are_safe(const struct header *header)
{
    for (size_t i = 0; i < header->head->rra_cnt; i++) {
        const rra_def_t *archive = &header->archives[i];
        unsigned long partner = archive->par[RRA_dependent_rra_idx].u_cnt;
        unsigned long window = archive->par[RRA_window_len].u_cnt;

        if (forecasts(archive) &&
            (partner >= header->head->rra_cnt || !forecasts(&header->archives[partner])))
            return false;
        if (is_among(archive->cf_nam, CF_NAM_SIZE, SEASONS) && archive->row_cnt < 2)
            return false;
        if (strncmp(archive->cf_nam, "FAILURES", CF_NAM_SIZE) == 0 &&
            (window == 0 || window > MAX_FAILURES_WINDOW_LEN))
            return false;
    }
    return true;
}

/* Returns 1 for a whole RRD and 0 for anything else. */
static int read_header(struct header *header)
{
    stat_head_t head;

    if (read_up_to(header, FIRST_READ) < 0)
        return -1;
    if (header->bytes.size < sizeof head)
        return 0;
    memcpy(&head, header->bytes.data, sizeof head);
    if (!is_plausible(&head))
        return 0;

    bool has_microseconds = memcmp(head.version, RRD_VERSION3, sizeof head.version) >= 0;
    size_t archives = sizeof head + head.ds_cnt * sizeof(ds_def_t);
    size_t position = archives + head.rra_cnt * sizeof(rra_def_t);
    size_t readings = position + (has_microseconds ? sizeof(live_head_t) : sizeof(time_t));
    size_t rows = readings + head.ds_cnt * (sizeof(pdp_prep_t) + head.rra_cnt * sizeof(cdp_prep_t));
    size_t size = rows + head.rra_cnt * sizeof(rra_ptr_t);

    if (read_up_to(header, size) < 0)
        return -1;
    if (header->bytes.size < size)
        return 0;

    const uint8_t *bytes = header->bytes.data;
    header->bytes.size = size;
    header->position_offset = position;
    header->head = (const void *)bytes;
    header->sources = (const void *)(bytes + sizeof head);
    header->archives = (const void *)(bytes + archives);
    header->last_update = (const void *)(bytes + position);
    header->readings = (const void *)(bytes + readings);
    header->rows = (const void *)(bytes + rows);
    return holds_its_rows(header) && names_are_known(header) && forecasts_are_safe(header);
}

int header_open(struct header *header, const char *path, int flags, struct error *error)
{
    *header = (struct header){.descriptor = open(path, flags | O_CLOEXEC | O_NONBLOCK)};
    if (header->descriptor < 0 || fstat(header->descriptor, &header->status) < 0) {
        error_system(error, "cannot open %s", path);
        return -1;
    }

    /* Read-ahead would fill the cache with large folios, which an update then dirties whole. */
    posix_fadvise(header->descriptor, 0, 0, POSIX_FADV_RANDOM);
    int whole = read_header(header);
    if (whole < 0)
        error_system(error, "cannot read %s", path);
    if (whole == 0)
        error_set(error, EBADMSG,
                  "%s is damaged, or from another kind of machine; restore it, or move it away "
                  "to start a new one",
                  path);
    return whole > 0 ? 0 : -1;
}

int header_expect(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;

    if (descriptor >= 0 && fstat(descriptor, &status) == 0)
        posix_fadvise(descriptor, 0,
                      status.st_size <= SMALL_FILE_BYTES ? status.st_size : FIRST_READ,
                      POSIX_FADV_WILLNEED);
    file_close(descriptor);
    return descriptor < 0 ? -1 : 0;
}

void header_expect_rows(const struct header *header, uint32_t through)
{
    size_t row_size = header->head->ds_cnt * sizeof(rrd_value_t);
    size_t start = header->bytes.size;

    if (header->status.st_size <= SMALL_FILE_BYTES)
        return;
    for (size_t i = 0; i < header->head->rra_cnt; i++) {
        const rra_def_t *archive = &header->archives[i];
        int64_t row_seconds = (int64_t)(archive->pdp_cnt * header->head->pdp_step);
        int64_t wanted = through / row_seconds - *header->last_update / row_seconds;
        size_t next = (header->rows[i].cur_row + 1) % archive->row_cnt;
        int64_t before_wrap = (int64_t)(archive->row_cnt - next);

        if (wanted > 0)
            posix_fadvise(header->descriptor, (off_t)(start + next * row_size),
                          (wanted < before_wrap ? wanted : before_wrap) * (off_t)row_size,
                          POSIX_FADV_WILLNEED);
        start += archive->row_cnt * row_size;
    }
}

void header_close(struct header *header)
{
    file_close(header->descriptor);
    header->descriptor = -1;
    pack_release(&header->bytes);
}

static bool source_is(const struct header *header, size_t index, const char *type)
{
    return strncmp(header->sources[index].dst, type, DST_SIZE) == 0;
}

static bool takes_fractional_totals(const struct header *header, size_t index)
{
    return source_is(header, index, "DCOUNTER") || source_is(header, index, "DDERIVE");
}

bool header_takes_totals(const struct header *header, size_t index)
{
    return header_wants_whole(header, index) || takes_fractional_totals(header, index);
}

bool header_is_counter(const struct header *header, size_t index)
{
    return source_is(header, index, "COUNTER") || source_is(header, index, "DCOUNTER");
}

bool header_wants_whole(const struct header *header, size_t index)
{
    return source_is(header, index, "COUNTER") || source_is(header, index, "DERIVE");
}

/* `rrdtool tune` makes the same change, but forgets the last reading, which would leave a gap. */
int header_allow_fractions(struct header *header)
{
    char type[DST_SIZE] = "D";

    memcpy(type + 1, header->sources[0].dst, DST_SIZE - 1);
    if (file_write_at(header->descriptor, type, DST_SIZE, FIRST_TYPE_OFFSET) < 0)
        return -1;
    memcpy(header->bytes.data + FIRST_TYPE_OFFSET, type, DST_SIZE);
    return 0;
}

bool header_forecasts(const struct header *header)
{
    for (size_t i = 0; i < header->head->rra_cnt; i++)
        if (forecasts(&header->archives[i]))
            return true;
    return false;
}

unsigned long header_full_rows(const rra_def_t *archive)
{
    unsigned long full = archive->par[PAR_FULL_ROWS].u_cnt;

    return archive->par[PAR_CUT_MARK].u_cnt == CUT_MARK && full > archive->row_cnt &&
                   full < LONGEST_SPAN
               ? full
               : archive->row_cnt;
}

void header_cut_rows(rra_def_t *archive, unsigned long rows)
{
    archive->par[PAR_CUT_MARK].u_cnt = CUT_MARK;
    archive->par[PAR_FULL_ROWS].u_cnt = archive->row_cnt;
    archive->row_cnt = rows;
}

void header_restore_rows(rra_def_t *archive)
{
    if (header_full_rows(archive) == archive->row_cnt)
        return;
    archive->row_cnt = header_full_rows(archive);
    archive->par[PAR_CUT_MARK].u_cnt = archive->par[PAR_FULL_ROWS].u_cnt = 0;
}

double header_last_reading(const struct header *header, size_t index)
{
    char text[LAST_DS_LEN + 1] = "";
    char *end;

    memcpy(text, header->readings[index].last_ds, LAST_DS_LEN);
    double value = strtod(text, &end);
    return end == text ? NAN : value;
}

/* The result is the same before and after header_allow_fractions, and young_grow. */
static uint32_t fingerprint(const struct header *header)
{
    const uint8_t *bytes = header->bytes.data;
    size_t skipped = takes_fractional_totals(header, 0), rest = FIRST_TYPE_OFFSET + DST_SIZE;
    uint8_t type[DST_SIZE] = {0};

    memcpy(type, bytes + FIRST_TYPE_OFFSET + skipped, DST_SIZE - skipped);

    unsigned long sum =
        crc32_z(crc32_z(crc32_z(0, bytes, FIRST_TYPE_OFFSET), type, DST_SIZE), bytes + rest,
                (size_t)((const uint8_t *)header->archives - bytes) - rest);
    for (size_t i = 0; i < header->head->rra_cnt; i++) {
        rra_def_t grown;

        memcpy(&grown, &header->archives[i], sizeof grown); /* with its padding */
        header_restore_rows(&grown);
        sum = crc32_z(sum, (const uint8_t *)&grown, sizeof grown);
    }
    return (uint32_t)sum;
}

void header_save_position(const struct header *header, struct pack *saved)
{
    pack_u32(saved, fingerprint(header));
    pack_raw(saved, header->bytes.data + header->position_offset,
             header->bytes.size - header->position_offset);
}

static bool descends_from(const struct header *header, const uint8_t *position, size_t size,
                          uint32_t through)
{
    const uint8_t *rows = position + size - header->head->rra_cnt * sizeof(rra_ptr_t);
    time_t then;

    memcpy(&then, position, sizeof then);
    if (*header->last_update < then || *header->last_update > (time_t)through)
        return false;
    for (size_t i = 0; i < header->head->rra_cnt; i++) {
        const rra_def_t *archive = &header->archives[i];
        unsigned long row_seconds = archive->pdp_cnt * header->head->pdp_step;
        rra_ptr_t row;

        memcpy(&row, rows + i * sizeof row, sizeof row);
        if ((header->rows[i].cur_row + archive->row_cnt - row.cur_row) % archive->row_cnt >
            through / row_seconds - (unsigned long)then / row_seconds)
            return false;
    }
    return true;
}

int header_rewind(struct header *header, const struct pack *saved, uint32_t through)
{
    struct unpack in = unpack_from(saved->data, saved->size);
    size_t size = header->bytes.size - header->position_offset;

    if (unpack_u32(&in) != fingerprint(header) || in.left != size ||
        !descends_from(header, in.next, size, through))
        return 0;
    memcpy(header->bytes.data + header->position_offset, in.next, size);
    if (lseek(header->descriptor, (off_t)header->position_offset, SEEK_SET) < 0)
        return -1;
    return file_write_all(header->descriptor, in.next, size);
}

int header_shift(const struct header *header, int64_t seconds)
{
    int64_t step = (int64_t)header->head->pdp_step;
    time_t shifted = *header->last_update + (seconds - (seconds % step + step) % step);

    return file_write_at(header->descriptor, &shifted, sizeof shifted,
                         (uint64_t)((const uint8_t *)header->last_update - header->bytes.data));
}
