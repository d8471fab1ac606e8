#include "memory/memory.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/loop.h"
#include "ganglia/model/roster.h"
#include "memory/record.h"
#include "snapshot/snapshot.h"

enum {
    TICK_SECONDS = 1,
    REFRESH_SECONDS = 3600, /* bounds how far back a crash sets the time when a host was heard */
    FIRST_POLL_SECONDS = 2,
    CLUSTER_PATIENCE_SECONDS = 86400,
    MOST_USUAL_SERIES = 100000, /* some 20 MB, which a stop has the time to write */
};

struct waiting {
    enum record_kind kind;
    struct unpack body;
};

struct memory {
    struct grid *grid;
    struct alerts *alerts;
    struct event *ticker;
    struct snapshot *roster, *alerts_file;
    double started, written;
    bool is_stopping;

    /* Clusters, hosts and series that are yet to return to the grid, as records in `file`. */
    struct pack file;
    ARRAY(struct waiting) waiting;
};

/* ---- Reading ---- */

static int take_alert(void *context, uint8_t kind, struct unpack body)
{
    struct memory *memory = context;
    struct alert_memory alert;
    struct delivery delivery;

    if (kind == RECORD_ALERT && record_unpack_alert(body, &alert) == 0)
        alerts_recall(memory->alerts, &alert);
    else if (kind == RECORD_DELIVERY && record_unpack_delivery(body, &delivery) == 0)
        alerts_recall_delivery(memory->alerts, &delivery);
    memory_note_alerts(memory, true);
    return 0;
}

static int take_record(void *context, uint8_t kind, struct unpack body)
{
    struct memory *memory = context;

    if (kind == RECORD_HOST || kind == RECORD_POLLED || kind == RECORD_USUAL_SERIES)
        return array_push(&memory->waiting, (struct waiting){kind, body});
    if (kind == RECORD_ALERT)
        memory_note_change(memory); /* so that they are not in both files for long */
    return take_alert(memory, kind, body);
}

static bool has_delivered(const struct memory *memory, const struct source_config *source)
{
    const struct member *member;

    for (size_t at = 0; (member = roster_next(&memory->grid->members, &at));)
        if (member->pacer.label && strcmp(member->pacer.label, source->label) == 0 &&
            member->delivered > memory->started)
            return true;
    return false;
}

/* Returns false if it must wait. The hosts of a source that is dead must show as down, but not
 * those of one that now gives its cluster another name. */
static bool restore_cluster(struct memory *memory, struct unpack body, double now)
{
    const char *name = unpack_string(&body), *label = unpack_string(&body);
    const struct source_config *source = memory->grid->config->sources;
    struct member *member;

    if (now - memory->started < FIRST_POLL_SECONDS)
        return false;
    while (source && strcmp(source->label, label) != 0)
        source = source->next;
    if (source && !body.failed && !has_delivered(memory, source) &&
        (member = grid_add_member(memory->grid, name, false)))
        member_claim(member, source, source->step, memory->started);
    return true;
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

/* Returns false if it must wait. A host that was up gets the usual time to be heard before it shows
 * as down. Its usual series get the time to come by themselves, since they may have changed. */
static bool restore_host(struct memory *memory, const struct waiting *waiting, double now)
{
    double waited = now - memory->started;
    struct host_record record;

    if (waiting->kind == RECORD_USUAL_SERIES && waited < memory->grid->config->settle_time)
        return false;
    if (record_unpack_host(waiting->body, &record) < 0)
        return true;

    const struct member *member = grid_find_member(memory->grid, record.cluster);
    if (!member || !member->cluster)
        return waited > CLUSTER_PATIENCE_SECONDS;

    struct host *host = cluster_find_host(member->cluster, record.name);
    if (!host && record.was_up && waited < (double)HEARTBEATS_TO_DOWN * record.tmax)
        return false;
    if (!host && waiting->kind == RECORD_HOST &&
        (record.dmax == 0 || now - record.heard <= record.dmax))
        host = add_host(member->cluster, &record);
    if (host)
        record_restore_series(record.series, host);
    else
        alerts_forget(memory->alerts, record.cluster, record.name);
    return true;
}

static void restore(struct memory *memory)
{
    double now = clock_monotonic();
    size_t kept = 0;

    ARRAY_EACH (waiting, &memory->waiting)
        if (!(waiting->kind == RECORD_POLLED ? restore_cluster(memory, waiting->body, now)
                                             : restore_host(memory, waiting, now)))
            memory->waiting.items[kept++] = *waiting;
    memory->waiting.count = kept;
    if (kept == 0)
        pack_release(&memory->file);
}

bool memory_forget(struct memory *memory, const char *name, const char *cluster)
{
    size_t kept = 0;

    if (!memory)
        return false;
    ARRAY_EACH (waiting, &memory->waiting) {
        struct host_record record;

        if (record_unpack_host(waiting->body, &record) < 0 || strcmp(record.name, name) != 0 ||
            (*cluster && strcmp(record.cluster, cluster) != 0))
            memory->waiting.items[kept++] = *waiting;
    }

    size_t forgotten = memory->waiting.count - kept;
    memory->waiting.count = kept;
    memory_note_change(memory);
    return alerts_forget(memory->alerts, cluster, name) || forgotten > 0;
}

/* ---- Writing ---- */

static void add_alert(void *snapshot, const struct alert_memory *alert)
{
    record_pack_alert(snapshot_record(snapshot), alert);
    snapshot_add(snapshot, RECORD_ALERT);
}

static void add_delivery(void *snapshot, const struct delivery *delivery)
{
    record_pack_delivery(snapshot_record(snapshot), delivery);
    snapshot_add(snapshot, RECORD_DELIVERY);
}

static void describe_alerts(void *memory, struct snapshot *snapshot)
{
    alerts_remember(((struct memory *)memory)->alerts, add_delivery, add_alert, snapshot);
}

static void on_alerts_written(void *memory)
{
    alerts_note_saved(((struct memory *)memory)->alerts);
}

static void add_cluster(struct snapshot *snapshot, const struct cluster *cluster, double now,
                        bool has_usual_series)
{
    const struct member *member = cluster->data;
    const struct host *host;
    struct pack scratch = {0};

    if (member->pacer.label) {
        struct pack *record = snapshot_record(snapshot);

        pack_string(record, member->name);
        pack_string(record, member->pacer.label);
        snapshot_add(snapshot, RECORD_POLLED);
    }
    for (size_t at = 0; (host = cluster_next_host(cluster, &at));) {
        record_pack_host(snapshot_record(snapshot), RECORD_HOST, host, now, &scratch);
        snapshot_add(snapshot, RECORD_HOST);
        if (!has_usual_series || !host_is_up(host, now))
            continue;
        record_pack_host(snapshot_record(snapshot), RECORD_USUAL_SERIES, host, now, &scratch);
        snapshot_add(snapshot, RECORD_USUAL_SERIES);
    }
    pack_release(&scratch);
}

static void describe_roster(void *context, struct snapshot *snapshot)
{
    struct memory *memory = context;
    const struct cluster *cluster;
    bool has_usual_series = memory->is_stopping && memory->grid->recent.series <= MOST_USUAL_SERIES;

    memory->written = clock_monotonic();
    for (size_t at = 0; (cluster = model_next_cluster(memory->grid->model, &at));)
        add_cluster(snapshot, cluster, memory->written, has_usual_series);
    ARRAY_EACH (waiting, &memory->waiting) {
        if (waiting->kind == RECORD_USUAL_SERIES && !has_usual_series)
            continue;
        pack_raw(snapshot_record(snapshot), waiting->body.next, waiting->body.left);
        snapshot_add(snapshot, (uint8_t)waiting->kind);
    }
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
        snapshot_note_change(memory->roster, false);
}

bool memory_note_alerts(struct memory *memory, bool is_urgent)
{
    if (memory)
        snapshot_note_change(memory->alerts_file, is_urgent);
    return memory != NULL;
}

void memory_note_value(struct memory *memory, const struct series *series)
{
    if (record_comes_seldom(series))
        memory_note_change(memory);
}

struct memory *memory_create(struct grid *grid, struct alerts *alerts, const char *folder)
{
    struct memory *memory = malloc(sizeof *memory);
    const struct snapshot_settings roster = {folder, "roster", RECORD_VERSION, describe_roster,
                                             .context = memory};
    const struct snapshot_settings alerts_file = {folder,          "alerts", RECORD_VERSION,
                                                  describe_alerts, memory,   on_alerts_written};
    struct pack read = {0};
    struct error error;

    if (!memory)
        return NULL;
    *memory = (struct memory){.grid = grid,
                              .alerts = alerts,
                              .ticker = loop_every(grid->base, TICK_SECONDS, on_tick, memory),
                              .roster = snapshot_create(grid->base, &roster),
                              .alerts_file = snapshot_create(grid->base, &alerts_file),
                              .started = clock_monotonic()};
    if (!memory->ticker || !memory->roster || !memory->alerts_file) {
        loop_free_event(memory->ticker);
        snapshot_destroy(memory->roster);
        snapshot_destroy(memory->alerts_file);
        free(memory);
        return NULL;
    }
    if (snapshot_read(memory->alerts_file, &read, take_alert, &error) < 0)
        log_warning("alerts may be told again, or their ends not at all: %s", error.text);
    pack_release(&read);
    if (snapshot_read(memory->roster, &memory->file, take_record, &error) < 0)
        log_warning("hosts that are down may be forgotten: %s", error.text);
    restore(memory);
    return memory;
}

void memory_destroy(struct memory *memory)
{
    if (!memory)
        return;
    loop_free_event(memory->ticker);
    memory->is_stopping = true;
    memory_note_change(memory);
    snapshot_destroy(memory->alerts_file);
    snapshot_destroy(memory->roster);
    pack_release(&memory->file);
    array_release(&memory->waiting);
    free(memory);
}
