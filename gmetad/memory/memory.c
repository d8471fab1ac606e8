#include "memory/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/loop.h"
#include "memory/record.h"
#include "snapshot/snapshot.h"

enum {
    TICK_SECONDS = 1,
    REFRESH_SECONDS = 3600, /* bounds how far back a crash sets the time when a host was heard */
    CLUSTER_PATIENCE_SECONDS = 86400,
};

struct memory {
    struct grid *grid;
    struct alerts *alerts;
    struct event *ticker;
    struct snapshot *snapshot;
    double started, written;

    /* Hosts that are yet to return to the grid, as records in `file`. */
    struct pack file;
    ARRAY(struct unpack) waiting;
};

/* ---- Reading ---- */

static int take_record(void *context, uint8_t kind, struct unpack body)
{
    struct memory *memory = context;
    struct alert_memory alert;

    if (kind == RECORD_ALERT && record_unpack_alert(body, &alert) == 0)
        alerts_recall(memory->alerts, &alert);
    return kind == RECORD_HOST ? array_push(&memory->waiting, body) : 0;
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

/* Returns false if the host cannot be restored yet. A polled cluster returns with its first poll,
 * and a host that was up gets the usual time to be heard before it shows as down. */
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

size_t memory_forget(struct memory *memory, const char *name, const char *cluster)
{
    size_t kept = 0;

    if (!memory)
        return 0;
    ARRAY_EACH (body, &memory->waiting) {
        struct host_record record;

        if (record_unpack_host(*body, &record) == 0 && strcmp(record.name, name) == 0 &&
            (!*cluster || strcmp(record.cluster, cluster) == 0))
            alerts_forget(memory->alerts, record.cluster, name);
        else
            memory->waiting.items[kept++] = *body;
    }

    size_t forgotten = memory->waiting.count - kept;
    memory->waiting.count = kept;
    memory_note_change(memory);
    return forgotten;
}

/* ---- Writing ---- */

static void add_alert(void *snapshot, const struct alert_memory *alert)
{
    record_pack_alert(snapshot_record(snapshot), alert);
    snapshot_add(snapshot, RECORD_ALERT);
}

static void describe(void *context, struct snapshot *snapshot)
{
    struct memory *memory = context;
    const struct cluster *cluster;
    const struct host *host;
    struct pack scratch = {0};
    double now = memory->written = clock_monotonic();

    alerts_remember(memory->alerts, add_alert, snapshot);
    for (size_t at = 0; (cluster = model_next_cluster(memory->grid->model, &at));) {
        for (size_t next = 0; (host = cluster_next_host(cluster, &next));) {
            record_pack_host(snapshot_record(snapshot), host, now, &scratch);
            snapshot_add(snapshot, RECORD_HOST);
        }
    }
    ARRAY_EACH (body, &memory->waiting) {
        pack_raw(snapshot_record(snapshot), body->next, body->left);
        snapshot_add(snapshot, RECORD_HOST);
    }
    pack_release(&scratch);
}

static void on_tick(evutil_socket_t unused UNUSED, short what UNUSED, void *context)
{
    struct memory *memory = context;

    restore(memory);
    if (clock_monotonic() - fmax(memory->written, memory->started) > REFRESH_SECONDS)
        memory_note_change(memory);
}

void memory_note_change(struct memory *memory)
{
    if (memory)
        snapshot_note_change(memory->snapshot, false);
}

void memory_note_value(struct memory *memory, const struct series *series)
{
    if (record_comes_seldom(series))
        memory_note_change(memory);
}

struct memory *memory_create(struct grid *grid, struct alerts *alerts, const char *folder)
{
    struct memory *memory = malloc(sizeof *memory);
    const struct snapshot_settings file = {folder, "roster", RECORD_VERSION, describe, memory};
    struct error error;

    if (!memory)
        return NULL;
    *memory = (struct memory){.grid = grid,
                              .alerts = alerts,
                              .ticker = loop_every(grid->base, TICK_SECONDS, on_tick, memory),
                              .snapshot = snapshot_create(grid->base, &file),
                              .started = clock_monotonic()};
    if (!memory->ticker || !memory->snapshot) {
        loop_free_event(memory->ticker);
        snapshot_destroy(memory->snapshot);
        free(memory);
        return NULL;
    }
    if (snapshot_read(memory->snapshot, &memory->file, take_record, &error) < 0)
        log_warning("hosts that are down may be forgotten: %s", error.text);
    restore(memory);
    return memory;
}

void memory_destroy(struct memory *memory)
{
    if (!memory)
        return;
    loop_free_event(memory->ticker);
    memory_note_change(memory);
    snapshot_destroy(memory->snapshot);
    pack_release(&memory->file);
    array_release(&memory->waiting);
    free(memory);
}
