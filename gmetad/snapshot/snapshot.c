#include "snapshot/snapshot.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/offload.h"

#define LARGEST_FILE (4ULL << 30)

enum { BYTES_A_SECOND = 20000, LONGEST_PAUSE_SECONDS = 900, LAST_WRITE_SECONDS = 2 };

struct snapshot {
    struct snapshot_settings settings;
    struct event *timer;
    struct offload *writer;
    struct pack bytes, record; /* while it is being described */
    bool has_changed, is_urgent, is_failing;
    double next_write;
    char magic[32];
    char path[PATH_MAX];
};

/* Its work may hang on a disk, and so outlive the snapshot. */
struct writing {
    struct snapshot *snapshot;
    struct pack bytes;
    struct error failure;
    char path[PATH_MAX];
};

int snapshot_read(const struct snapshot *snapshot, struct pack *file,
                  int (*visit)(void *context, uint8_t kind, struct unpack body),
                  struct error *error)
{
    if (file_read(snapshot->path, LARGEST_FILE, file, error) < 0)
        return errno == ENOENT ? 0 : -1;

    struct unpack in = unpack_from(file->data, file->size);
    if (strcmp(unpack_string(&in), snapshot->magic) != 0 ||
        unpack_u32(&in) != snapshot->settings.version)
        return error_set(error, EBADMSG, "%s is no %s of this release", snapshot->path,
                         snapshot->settings.name);
    while (in.left > 0) {
        uint8_t kind = unpack_u8(&in);
        size_t size;
        const uint8_t *body = unpack_bytes(&in, &size);

        if (in.failed)
            return error_set(error, EBADMSG, "%s is cut off", snapshot->path);
        if (visit(snapshot->settings.context, kind, unpack_from(body, size)) < 0)
            return error_no_memory(error);
    }
    return 0;
}

double snapshot_unpack_time(struct unpack *in)
{
    double time = unpack_double(in);

    return isnan(time) ? NAN : fmin(fmax(time, 0), UINT32_MAX);
}

void snapshot_set_aside(const struct snapshot *snapshot)
{
    char aside[PATH_MAX];

    if (file_path(aside, NULL, "%s.unread", snapshot->path) == 0 &&
        rename(snapshot->path, aside) == 0)
        log_warning("it is kept as %s", aside);
}

struct pack *snapshot_record(struct snapshot *snapshot)
{
    pack_reset(&snapshot->record);
    return &snapshot->record;
}

void snapshot_add(struct snapshot *snapshot, uint8_t kind)
{
    pack_u8(&snapshot->bytes, kind);
    pack_bytes(&snapshot->bytes, snapshot->record.data, snapshot->record.size);
    snapshot->bytes.failed |= snapshot->record.failed;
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

static void plan_write(struct snapshot *snapshot)
{
    if (snapshot->has_changed && snapshot->timer)
        loop_after(snapshot->timer,
                   snapshot->is_urgent ? 0 : fmax(0, snapshot->next_write - clock_monotonic()));
}

static void on_written(void *context, bool ran)
{
    struct writing *writing = context;

    if (ran) {
        struct snapshot *snapshot = writing->snapshot;

        if (*writing->failure.text && !snapshot->is_failing)
            log_warning("cannot keep the %s: %s", snapshot->settings.name, writing->failure.text);
        snapshot->is_failing = *writing->failure.text;
        snapshot->has_changed |= snapshot->is_failing;
        plan_write(snapshot);
        if (snapshot->settings.written)
            snapshot->settings.written(snapshot->settings.context);
    }
    pack_release(&writing->bytes);
    free(writing);
}

static void save(struct snapshot *snapshot)
{
    struct writing *writing = calloc(1, sizeof *writing);

    if (!writing)
        return;
    pack_string(&snapshot->bytes, snapshot->magic);
    pack_u32(&snapshot->bytes, snapshot->settings.version);
    snapshot->settings.describe(snapshot->settings.context, snapshot);
    *writing = (struct writing){.snapshot = snapshot, .bytes = snapshot->bytes};
    memcpy(writing->path, snapshot->path, sizeof writing->path);
    snapshot->bytes = (struct pack){0};
    pack_release(&snapshot->record);

    double pause = (double)writing->bytes.size / BYTES_A_SECOND;
    snapshot->next_write = clock_monotonic() + fmax(1, fmin(pause, LONGEST_PAUSE_SECONDS));
    snapshot->has_changed = snapshot->is_urgent = false;
    if (offload_submit(snapshot->writer, write_file, on_written, writing) < 0) {
        on_written(writing, false);
        snapshot_note_change(snapshot, false);
    }
}

static void on_due(evutil_socket_t unused UNUSED, short what UNUSED, void *context)
{
    struct snapshot *snapshot = context;

    if (offload_pending(snapshot->writer) == 0)
        save(snapshot);
}

void snapshot_note_change(struct snapshot *snapshot, bool is_urgent)
{
    if (!snapshot || (snapshot->has_changed && !is_urgent))
        return;
    snapshot->has_changed = true;
    snapshot->is_urgent = is_urgent;
    plan_write(snapshot);
}

struct snapshot *snapshot_create(struct event_base *base, const struct snapshot_settings *settings)
{
    struct snapshot *snapshot = malloc(sizeof *snapshot);

    if (!snapshot)
        return NULL;
    *snapshot = (struct snapshot){.settings = *settings,
                                  .timer = evtimer_new(base, on_due, snapshot),
                                  .writer = offload_create(base, 1),
                                  .next_write = clock_monotonic() + 1};
    snprintf(snapshot->magic, sizeof snapshot->magic, "vagus-%s", settings->name);
    if (snapshot->timer && snapshot->writer &&
        file_path(snapshot->path, NULL, "%s/%s", settings->folder, settings->name) == 0)
        return snapshot;
    loop_free_event(snapshot->timer);
    offload_destroy(snapshot->writer);
    free(snapshot);
    return NULL;
}

void snapshot_destroy(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    loop_free_event(snapshot->timer);
    snapshot->timer = NULL;
    if (snapshot->has_changed)
        save(snapshot);
    for (double deadline = clock_monotonic() + LAST_WRITE_SECONDS;
         offload_pending(snapshot->writer) > 0 && clock_monotonic() < deadline; poll(NULL, 0, 2))
        offload_collect(snapshot->writer);
    if (offload_pending(snapshot->writer) > 0)
        offload_abandon(snapshot->writer);
    else
        offload_destroy(snapshot->writer);
    free(snapshot);
}
