#include "memory/memory.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/offload.h"
#include "memory/record.h"

#define FILE_NAME "roster"
#define LARGEST_FILE (4ULL << 30)

enum {
    TICK_SECONDS = 1,
    BYTES_A_SECOND = 20000, /* a large file is written less often, to spare the disk */
    LONGEST_PAUSE_SECONDS = 900,
    REFRESH_SECONDS = 3600, /* bounds how far back a crash sets the time when a host was heard */
    LAST_WRITE_SECONDS = 2,
    CLUSTER_PATIENCE_SECONDS = 86400,
};

struct memory {
    struct grid *grid;
    struct alerts *alerts;
    struct event *ticker;
    struct offload *writer;
    bool has_changed, is_failing;
    double started, written, next_write;
    char path[PATH_MAX];

    /* Hosts that are yet to return to the grid, as records in `file`. */
    struct pack file;
    ARRAY(struct unpack) waiting;
};

/* Its work may hang on a disk, and so outlive the memory. */
struct writing {
    struct memory *memory;
    struct pack bytes, record;
    struct error failure;
    char path[PATH_MAX];
};

/* ---- Reading ---- */

static int take_record(struct memory *memory, enum record_kind kind, struct unpack body)
{
    struct view_alert alert;

    if (kind == RECORD_ALERT && record_unpack_alert(body, &alert) == 0)
        alerts_recall(memory->alerts, &alert);
    return kind == RECORD_HOST ? array_push(&memory->waiting, body) : 0;
}

static int load(struct memory *memory, struct error *error)
{
    if (file_read(memory->path, LARGEST_FILE, &memory->file, error) < 0)
        return errno == ENOENT ? 0 : -1;

    struct unpack in = unpack_from(memory->file.data, memory->file.size);
    if (strcmp(unpack_string(&in), RECORD_MAGIC) != 0 || unpack_u32(&in) != RECORD_VERSION)
        return error_set(error, EBADMSG, "%s is no roster of this release", memory->path);
    while (in.left > 0) {
        enum record_kind kind = unpack_u8(&in);
        size_t size;
        const uint8_t *body = unpack_bytes(&in, &size);

        if (in.failed)
            return error_set(error, EBADMSG, "%s is cut off", memory->path);
        if (take_record(memory, kind, unpack_from(body, size)) < 0)
            return error_no_memory(error);
    }
    return 0;
}

static struct host *add_host(struct cluster *cluster, const struct host_record *record)
{
    struct host *host = cluster_add_host(cluster, record->name, record->address, record->heard);

    if (!host)
        return NULL;
    host_set_location(host, record->location);
    host_set_tags(host, record->tags);
    host_set_started(host, record->started);
    host_set_limits(host, record->tmax, record->dmax);
    host_hear(host, record->heard);
    return host;
}

/* Returns false if it must wait. A polled cluster comes with its first poll, and a host that was up
 * gets the usual time to be heard before it shows as down. */
static bool restore_host(struct memory *memory, struct unpack body, double now)
{
    struct host_record record;

    if (record_unpack_host(body, &record) < 0)
        return true;

    const struct member *member = grid_find_member(memory->grid, record.cluster);
    if (!member || !member->cluster)
        return now - memory->started > CLUSTER_PATIENCE_SECONDS;

    struct host *host = cluster_find_host(member->cluster, record.name);
    if (!host && record.was_up && now - memory->started < (double)HEARTBEATS_TO_DOWN * record.tmax)
        return false;
    if (!host && record.dmax > 0 && now - record.heard > record.dmax)
        return true;
    if (host || (host = add_host(member->cluster, &record)))
        record_restore_series(record.series, host);
    return true;
}

static void restore(struct memory *memory)
{
    double now = clock_monotonic();
    size_t kept = 0;

    ARRAY_EACH (body, &memory->waiting)
        if (!restore_host(memory, *body, now))
            memory->waiting.items[kept++] = *body;
    memory->waiting.count = kept;
    if (kept == 0)
        pack_release(&memory->file);
}

/* ---- Writing ---- */

static void add_record(struct writing *writing, enum record_kind kind)
{
    pack_u8(&writing->bytes, kind);
    pack_bytes(&writing->bytes, writing->record.data, writing->record.size);
    writing->bytes.failed |= writing->record.failed;
    pack_reset(&writing->record);
}

static void add_alert(void *writing, const struct view_alert *alert)
{
    record_pack_alert(&((struct writing *)writing)->record, alert);
    add_record(writing, RECORD_ALERT);
}

static void describe(const struct memory *memory, struct writing *writing)
{
    const struct cluster *cluster;
    const struct host *host;
    struct pack scratch = {0};
    double now = clock_monotonic();

    pack_string(&writing->bytes, RECORD_MAGIC);
    pack_u32(&writing->bytes, RECORD_VERSION);
    alerts_visit(memory->alerts, add_alert, writing);
    alerts_visit_recalled(memory->alerts, add_alert, writing);
    for (size_t at = 0; (cluster = model_next_cluster(memory->grid->model, &at));) {
        for (size_t next = 0; (host = cluster_next_host(cluster, &next));) {
            record_pack_host(&writing->record, host, now, &scratch);
            add_record(writing, RECORD_HOST);
        }
    }
    ARRAY_EACH (body, &memory->waiting) {
        pack_raw(&writing->record, body->next, body->left);
        add_record(writing, RECORD_HOST);
    }
    pack_release(&scratch);
    pack_release(&writing->record);
}

static void write_file(void *context)
{
    struct writing *writing = context;

    if (writing->bytes.failed)
        error_no_memory(&writing->failure);
    else
        file_replace(writing->path, writing->bytes.data, writing->bytes.size, 0600,
                     &writing->failure);
}

static void on_written(void *context, bool ran)
{
    struct writing *writing = context;

    if (ran) {
        struct memory *memory = writing->memory;

        if (*writing->failure.text && !memory->is_failing)
            log_warning("cannot keep the roster: %s", writing->failure.text);
        memory->is_failing = *writing->failure.text;
        memory->has_changed |= memory->is_failing;
    }
    pack_release(&writing->bytes);
    free(writing);
}

static void save(struct memory *memory)
{
    struct writing *writing = calloc(1, sizeof *writing);

    if (!writing)
        return;
    writing->memory = memory;
    memcpy(writing->path, memory->path, sizeof writing->path);
    describe(memory, writing);
    memory->written = clock_monotonic();
    memory->next_write =
        memory->written + fmin((double)writing->bytes.size / BYTES_A_SECOND, LONGEST_PAUSE_SECONDS);
    memory->has_changed = offload_submit(memory->writer, write_file, on_written, writing) < 0;
    if (memory->has_changed)
        on_written(writing, false);
}

static void on_tick(evutil_socket_t unused UNUSED, short what UNUSED, void *context)
{
    struct memory *memory = context;

    restore(memory);
    memory->has_changed |=
        clock_monotonic() - fmax(memory->written, memory->started) > REFRESH_SECONDS;
    if (memory->has_changed && clock_monotonic() >= memory->next_write &&
        offload_pending(memory->writer) == 0)
        save(memory);
}

void memory_note_change(struct memory *memory)
{
    if (memory)
        memory->has_changed = true;
}

void memory_note_value(struct memory *memory, const struct series *series)
{
    if (memory && series->pace == 0 && series->metadata->slope != SLOPE_ZERO)
        memory->has_changed = true;
}

struct memory *memory_create(struct grid *grid, struct alerts *alerts, const char *folder)
{
    struct memory *memory = malloc(sizeof *memory);
    struct error error;

    if (!memory)
        return NULL;
    *memory = (struct memory){.grid = grid,
                              .alerts = alerts,
                              .ticker = loop_every(grid->base, TICK_SECONDS, on_tick, memory),
                              .writer = offload_create(grid->base, 1),
                              .started = clock_monotonic()};
    if (!memory->ticker || !memory->writer ||
        file_path(memory->path, NULL, "%s/" FILE_NAME, folder) < 0) {
        loop_free_event(memory->ticker);
        offload_destroy(memory->writer);
        free(memory);
        return NULL;
    }
    if (load(memory, &error) < 0)
        log_warning("hosts that are down may be forgotten: %s", error.text);
    restore(memory);
    return memory;
}

void memory_destroy(struct memory *memory)
{
    if (!memory)
        return;
    loop_free_event(memory->ticker);
    save(memory);
    for (double deadline = clock_monotonic() + LAST_WRITE_SECONDS;
         offload_pending(memory->writer) > 0 && clock_monotonic() < deadline; poll(NULL, 0, 2))
        offload_collect(memory->writer);
    if (offload_pending(memory->writer) > 0)
        offload_abandon(memory->writer);
    else
        offload_destroy(memory->writer);
    pack_release(&memory->file);
    array_release(&memory->waiting);
    free(memory);
}
