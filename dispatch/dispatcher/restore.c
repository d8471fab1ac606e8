#include "dispatcher/restore.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "dispatcher/events.h"
#include "dispatcher/lifecycle.h"
#include "dispatcher/schedule.h"
#include "dispatcher/store.h"

/* Most starts are never journalled, so each run of the dispatcher takes ids far past the last. */
static const uint64_t ATTEMPTS_IN_ONE_RUN = 1ULL << 40;
static const double RECOVERY_SECONDS = 3;

static void raise_to(uint64_t *value, uint64_t least)
{
    if (*value < least)
        *value = least;
}

static struct policy_reason unpack_reason(struct unpack *in)
{
    struct policy_reason reason;

    reason.weight = (float)unpack_double(in);
    reason.cause = unpack_u8(in);
    reason.blind = unpack_u8(in);
    return reason;
}

static struct node *unpack_node(struct dispatcher *dispatcher, struct unpack *in)
{
    return nodes_find_or_add(dispatcher, unpack_string(in), NULL);
}

static void restore_node(struct dispatcher *dispatcher, struct unpack *in)
{
    struct node *node = unpack_node(dispatcher, in);
    size_t size;

    if (!node)
        return;
    node->listed = unpack_u8(in);
    node->drained = unpack_u8(in);
    snprintf(node->why_drained, sizeof node->why_drained, "%s", unpack_string(in));
    node->revoked = unpack_u8(in);

    const uint8_t *bytes = unpack_bytes(in, &size);
    struct unpack packed = unpack_from(bytes, size);
    struct wire_hello hello = wire_unpack_hello(&packed);
    if (packed.failed || node_declare(node, &hello, NULL) < 0)
        node->listed = false;
}

static void drop_attempts(struct job *job)
{
    for (struct attempt *attempt = job->attempts, *following; attempt; attempt = following) {
        following = attempt->job_next;
        attempt_destroy(attempt);
    }
}

static void restore_forgotten(struct dispatcher *dispatcher, struct unpack *in)
{
    struct job *job = jobs_find(dispatcher, unpack_u64(in));

    if (!job)
        return;
    drop_attempts(job);
    store_forget(dispatcher->store, job);
    job_destroy(job);
}

static int restore_job(struct dispatcher *dispatcher, uint64_t id, struct unpack *in,
                       struct error *error)
{
    const char *user = unpack_string(in);
    double submitted = unpack_double(in);
    size_t size;
    const uint8_t *spec = unpack_bytes(in, &size);

    if (in->failed || id == 0)
        return 0;

    struct job *job = job_create(dispatcher, id, user, spec, size, error);
    if (!job || job_enlist(job, error) < 0) {
        job_destroy(job);
        return error_prefix(error, "cannot restore job %llu: ", (unsigned long long)id);
    }
    job->submitted = submitted;
    job->restored = true;
    return 0;
}

static int restore_input_closed(struct job *job, struct unpack *in)
{
    if (unpack_u32(in) == job->tasks.count) {
        job->input_closed = true;
        job->input_cut_short = unpack_u8(in);
    }
    return 0;
}

static struct attempt *attempt_of(const struct job *job, uint64_t id)
{
    struct attempt *attempt = attempts_find(job->dispatcher, id);

    return attempt && attempt->job == job ? attempt : NULL;
}

static int restore_start(struct job *job, struct unpack *in)
{
    struct wire_start start = {0};

    job->started_earlier = true;
    start.attempt = unpack_u64(in);
    start.index = unpack_u32(in);

    struct node *node = unpack_node(job->dispatcher, in);
    start.cpus = unpack_u32(in);

    double time = unpack_double(in);
    struct policy_reason reason = unpack_reason(in);
    bool aborted = unpack_u8(in);
    start.variables = string_list_unpack(in);
    if (in->failed || !node || job->ended || start.index >= job->tasks.count ||
        tasks_has_record(&job->tasks, start.index, start.attempt))
        return 0;

    struct attempt *attempt = attempts_find(job->dispatcher, start.attempt);
    if (!attempt && !(attempt = attempt_create(job, node, &start)))
        return -1;
    attempt_note_start(attempt, 0, time < clock_wall() ? clock_wall() - time : 0);
    attempt->reason = reason;
    attempt->aborted |= aborted;
    attempt->journalled = attempt->unconfirmed = true;
    if (time < job->started)
        job->started = time;
    return 0;
}

static int restore_drop(struct job *job, struct unpack *in)
{
    struct attempt *attempt = attempt_of(job, unpack_u64(in));

    if (attempt)
        attempt_destroy(attempt);
    return 0;
}

static int restore_output(struct job *job, struct unpack *in)
{
    struct attempt *attempt = attempt_of(job, unpack_u64(in));
    struct extent extent;

    extent.stream = unpack_u8(in);
    extent.offset = unpack_u64(in);
    extent.size = unpack_u32(in);
    extent.output = unpack_u64(in);
    if (in->failed || !attempt || extent.stream > 1 ||
        extent.offset != attempt->received[extent.stream])
        return 0;
    extent.attempt = attempt->id;
    extent.index = attempt->index;
    extent.node = attempt->node->index;
    attempt->received[extent.stream] += extent.size;
    raise_to(&job->spool.size, extent.output + extent.size);
    return tasks_add_extent(&job->tasks, &extent);
}

static struct record unpack_record(struct dispatcher *dispatcher, struct unpack *in)
{
    struct record record = {0};

    record.attempt = unpack_u64(in);
    record.index = unpack_u32(in);

    const struct node *node = unpack_node(dispatcher, in);
    record.node = node ? node->index : TASKS_NONE;
    record.start = unpack_double(in);
    record.seconds = (float)unpack_double(in);
    record.outcome = unpack_u8(in);
    record.code = unpack_u32(in);
    record.standing = unpack_u8(in);
    record.reason = unpack_reason(in);
    record.output = unpack_u64(in);
    record.sizes[0] = unpack_u64(in);
    record.sizes[1] = unpack_u64(in);
    return record;
}

static int restore_record(struct job *job, struct unpack *in)
{
    struct record record = unpack_record(job->dispatcher, in);
    struct attempt *attempt = attempt_of(job, record.attempt);
    uint64_t size = record.sizes[0] + record.sizes[1];

    if (in->failed || record.index >= job->tasks.count ||
        tasks_has_record(&job->tasks, record.index, record.attempt))
        return 0;
    if (!(job->spec.flags & JOB_LIVE))
        raise_to(&job->spool.size, record.output + size);
    else if (size != (attempt ? attempt->received[0] + attempt->received[1] : 0))
        return 0;
    if (job_add_record(job, &record) < 0)
        return -1;
    if (attempt)
        attempt_destroy(attempt);
    return 0;
}

static int restore_stop(struct job *job, struct unpack *in)
{
    job->stopped = true;
    job->verdict = unpack_u8(in);
    job->aborting = unpack_u8(in);
    snprintf(job->reason, sizeof job->reason, "%s", unpack_string(in));
    return 0;
}

static int restore_end(struct job *job, struct unpack *in)
{
    double time = unpack_double(in);
    uint32_t succeeded = unpack_u32(in);
    uint32_t failed = unpack_u32(in);
    bool complete = job->input_closed && succeeded + failed == job->tasks.count;

    if (!job->ended && time > 0 && succeeded == job->tasks.succeeded &&
        failed == job->tasks.failed && (complete || job->stopped)) {
        drop_attempts(job);
        job_mark_ended(job, time);
    }
    return 0;
}

static int restore_tasks(struct job *job, struct unpack *in)
{
    return tasks_unpack(&job->tasks, in) < 0 && errno == ENOMEM ? -1 : 0;
}

static int restore_event(void *context, struct journal_record *record, struct error *error)
{
    /* They fail for lack of memory only. */
    static int (*const of_a_job[])(struct job *, struct unpack *) = {
        [EVENT_TASKS] = restore_tasks,   [EVENT_INPUT_CLOSED] = restore_input_closed,
        [EVENT_STARTED] = restore_start, [EVENT_DROPPED] = restore_drop,
        [EVENT_OUTPUT] = restore_output, [EVENT_RECORD] = restore_record,
        [EVENT_STOPPED] = restore_stop,  [EVENT_ENDED] = restore_end};
    struct dispatcher *dispatcher = context;
    struct unpack *in = &record->body;
    uint64_t id = unpack_u64(in);
    struct job *job = jobs_find(dispatcher, id);

    raise_to(&dispatcher->jobs.last_id, id);
    if (record->type == EVENT_COUNTERS) {
        raise_to(&dispatcher->jobs.last_id, unpack_u64(in));
        raise_to(&dispatcher->last_attempt, unpack_u64(in));
    } else if (record->type == EVENT_NODE) {
        restore_node(dispatcher, in);
    } else if (record->type == EVENT_FORGOTTEN) {
        restore_forgotten(dispatcher, in);
    } else if (record->type == EVENT_SUBMITTED) {
        return job ? 0 : restore_job(dispatcher, id, in, error);
    } else if (job && record->type < sizeof of_a_job / sizeof *of_a_job && of_a_job[record->type]) {
        return of_a_job[record->type](job, in) < 0 ? error_no_memory(error) : 0;
    }
    return 0;
}

static void remove_orphan_spools(const struct dispatcher *dispatcher)
{
    char path[PATH_MAX];
    bool named = file_path(path, NULL, "%s/" SPOOL_FOLDER, dispatcher->settings->folder) == 0;
    DIR *folder = named ? opendir(path) : NULL;

    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char *end;
        uint64_t job = strtoull(entry->d_name, &end, 10);

        if (*end == '\0' && !jobs_find(dispatcher, job))
            unlinkat(dirfd(folder), entry->d_name, 0);
    }
    closedir(folder);
}

int restore(struct dispatcher *dispatcher, struct error *error)
{
    if (store_replay(dispatcher->store, restore_event, dispatcher, error) < 0)
        return -1;
    remove_orphan_spools(dispatcher);
    for (struct attempt *attempt = dispatcher->attempts, *following; attempt; attempt = following) {
        following = attempt->hh.next;
        if (tasks_at(&attempt->job->tasks, attempt->index)->done)
            attempt_destroy(attempt);
    }

    dispatcher->last_attempt += ATTEMPTS_IN_ONE_RUN;
    event_counters(dispatcher);
    if (store_flush(dispatcher->store, error) < 0)
        return -1;

    /* Only now, since a slow disk must not use up the workers' time to come back. */
    dispatcher->recovering_until = clock_monotonic() + RECOVERY_SECONDS;
    NODES_EACH (node, dispatcher) {
        node->heard = clock_monotonic();
        snprintf(node->why_absent, sizeof node->why_absent, "not seen since the head started");
    }
    return 0;
}

void restore_check_workers(struct dispatcher *dispatcher)
{
    if (!dispatcher->recovering_until)
        return;
    NODES_EACH (node, dispatcher)
        if (node->listed && !node->link && clock_monotonic() < dispatcher->recovering_until)
            return;
    dispatcher->recovering_until = 0;
    for (struct job *job = dispatcher->jobs.unfinished; job; job = job->next)
        lifecycle_review(job);
    schedule_soon(dispatcher);
}
