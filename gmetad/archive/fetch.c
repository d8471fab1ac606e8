/* Reads rows from the RRA that suits a query best. */
#include "archive/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct choice {
    const char *function;
    int64_t step;
    int64_t oldest; /* the time from which it has rows */
    int64_t reach;  /* the same, if a young file were grown */
    int rank;       /* of its function: the higher, the nearer to what was asked for */
};

int archive_rows_allocate(struct archive_rows *rows, size_t count, bool with_hosts)
{
    size_t cells = with_hosts ? 2 * count : count;

    rows->values = malloc((cells + 1) * sizeof *rows->values);
    if (!rows->values)
        return -1;
    rows->count = count;
    rows->hosts = with_hosts ? rows->values + count : NULL;
    for (size_t i = 0; i < cells; i++)
        rows->values[i] = NAN;
    return 0;
}

void archive_rows_release(struct archive_rows *rows)
{
    free(rows->values);
    *rows = (struct archive_rows){0};
}

static struct choice describe(const struct header *header, const rra_def_t *archive, bool maxima)
{
    static const char *const functions[] = {"MIN", "LAST", "MAX", "AVERAGE"};
    enum { FUNCTIONS = sizeof functions / sizeof *functions, ASKED_FOR = FUNCTIONS + 1 };
    struct choice choice = {.step = (int64_t)(archive->pdp_cnt * header->head->pdp_step)};
    int64_t newest = *header->last_update - *header->last_update % choice.step;

    choice.oldest = newest - choice.step * (int64_t)archive->row_cnt;
    choice.reach = newest - choice.step * (int64_t)header_full_rows(archive);
    for (int i = 0; i < FUNCTIONS; i++) {
        if (strncmp(archive->cf_nam, functions[i], CF_NAM_SIZE) != 0)
            continue;
        choice.function = functions[i];
        choice.rank = i + 1;
        /* A row of one step is its own average and maximum. */
        if (archive->pdp_cnt == 1 || strcmp(functions[i], maxima ? "MAX" : "AVERAGE") == 0)
            choice.rank = ASKED_FOR;
    }
    return choice;
}

static bool is_better(const struct choice *one, const struct choice *other,
                      const struct archive_query *query)
{
    int64_t wanted_step = (query->end - query->start) / (query->points ? query->points : 1);
    int64_t reach = one->reach > query->start ? one->reach : query->start;
    int64_t other_reach = other->reach > query->start ? other->reach : query->start;

    if (reach != other_reach)
        return reach < other_reach;
    if (one->rank != other->rank)
        return one->rank > other->rank;
    if (one->step <= wanted_step && other->step <= wanted_step)
        return one->step > other->step;
    return one->step < other->step;
}

static struct choice choose(const struct header *header, const struct archive_query *query)
{
    struct choice best = {0};

    for (size_t i = 0; i < header->head->rra_cnt; i++) {
        struct choice choice = describe(header, &header->archives[i], query->maxima);

        if (choice.function && (!best.function || is_better(&choice, &best, query)))
            best = choice;
    }
    return best;
}

static int read_rows(const char *path, const struct choice *choice,
                     const struct archive_query *query, struct archive_rows *rows,
                     struct error *error)
{
    /* librrd gives the rows after `start`, up to the one that follows `end`. */
    time_t start = query->start > choice->oldest ? query->start : choice->oldest;
    time_t end = query->end - 1;
    unsigned long step = (unsigned long)choice->step, sources;
    unsigned attempts = 0;
    char **names;
    rrd_value_t *data;
    int result;

    rows->step = choice->step;
    if (end < start)
        return 0;
    if ((end - start) / choice->step > ARCHIVE_MOST_ROWS)
        return error_set(error, E2BIG, "that is over %d rows of %s; ask for a shorter time",
                         ARCHIVE_MOST_ROWS, path);
    rrd_clear_error();
    errno = 0;
    do
        result = rrd_fetch_r(path, choice->function, &start, &end, &step, &sources, &names, &data);
    while (result < 0 && archive_wait_for_lock(&attempts));
    if (result < 0)
        return archive_fail(error, "read", path);

    rows->start = start;
    rows->step = (int64_t)step;
    result = archive_rows_allocate(rows, (size_t)(end - start) / step, sources > 1);
    for (size_t i = 0; result == 0 && i < rows->count; i++) {
        rows->values[i] = data[i * sources];
        if (rows->hosts)
            rows->hosts[i] = data[i * sources + 1];
    }
    for (size_t i = 0; i < sources; i++)
        rrd_freemem(names[i]);
    rrd_freemem(names);
    rrd_freemem(data);
    return result < 0 ? error_no_memory(error) : 0;
}

int archive_fetch(struct archive *archive, const struct archive_query *query,
                  struct archive_rows *rows, struct error *error)
{
    char path[PATH_MAX];
    pthread_mutex_t *claim = archive_claim(archive, query->path, path, error);
    struct header header;

    *rows = (struct archive_rows){0};
    if (!claim)
        return -1;

    int result = header_open(&header, path, O_RDONLY, error);
    if (result == 0) {
        struct choice choice = choose(&header, query);

        rows->last_update = *header.last_update;
        rows->last_reading = header_last_reading(&header, 0);
        result = choice.function ? read_rows(path, &choice, query, rows, error)
                                 : error_set(error, EBADMSG, "%s holds only forecasts", path);
    }
    header_close(&header);
    pthread_mutex_unlock(claim);
    return result;
}
