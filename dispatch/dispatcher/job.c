#include "dispatcher/job.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <utlist.h>

#include "base/clock.h"
#include "dispatcher/groups.h"
#include "dispatcher/watch.h"

enum { MOST_NOTICE_BYTES = 64 << 10 };

static struct user *user_named(struct jobs *jobs, const char *name)
{
    struct user *user;

    HASH_FIND_STR(jobs->users, name, user);
    if (user || !(user = calloc(1, sizeof *user)))
        return user;
    snprintf(user->name, sizeof user->name, "%s", name);
    HASH_ADD_STR(jobs->users, name, user);
    if (!HASH_ADD_FAILED(user))
        return user;
    free(user);
    return NULL;
}

/* All users see the name, so the default skips leading assignments, which may hold secrets. */
static void choose_name(struct job *job)
{
    const char *word = job->spec.command + strspn(job->spec.command, " \t\n");
    size_t length = strcspn(word, " \t\n;|&<>(");

    if (job->spec.name[0]) {
        snprintf(job->name, sizeof job->name, "%s", job->spec.name);
        return;
    }

    const char *slash = memrchr(word, '/', length);
    const char *program = slash ? slash + 1 : word;
    if (memchr(word, '=', length) || program == word + length)
        snprintf(job->name, sizeof job->name, "%s", job->spec.script[0] ? "script" : "shell");
    else
        snprintf(job->name, sizeof job->name, "%.*s", (int)(word + length - program), program);
}

static int read_spec(struct job *job, struct error *error)
{
    struct job_spec spec;

    if (job_spec_unpack(job->packed_spec, job->packed_size, &spec, error) < 0)
        return -1;
    job->spec = spec;
    job->spool.size = held_staged_size(&spec);
    job->blocked = spec.after.size > 0;
    choose_name(job);
    return needs_parse(&job->needs, &spec, error);
}

struct job *job_create(struct dispatcher *dispatcher, uint64_t id, const char *user,
                       const void *packed_spec, size_t size, struct error *error)
{
    struct job *job = calloc(1, sizeof *job + size);

    if (!job || !(job->user = user_named(&dispatcher->jobs, user))) {
        free(job);
        error_no_memory(error);
        return NULL;
    }
    job->dispatcher = dispatcher;
    job->id = id;
    job->submitted = clock_wall();
    job->spool = (struct spool){.folder = dispatcher->settings->folder, .job = id, .file = -1};
    job->packed_size = size;
    memcpy(job->packed_spec, packed_spec, size);
    if (read_spec(job, error) < 0) {
        job_destroy(job);
        return NULL;
    }
    return job;
}

int job_enlist(struct job *job, struct error *error)
{
    struct jobs *jobs = &job->dispatcher->jobs;

    HASH_ADD(hh, jobs->by_id, id, sizeof job->id, job);
    if (HASH_ADD_FAILED(job))
        return error_no_memory(error);
    HASH_ADD(by_token, jobs->by_token, spec.token, sizeof job->spec.token, job);
    if (!job->by_token.tbl) {
        HASH_DEL(jobs->by_id, job);
        return error_no_memory(error);
    }
    DL_APPEND(jobs->unfinished, job);
    jobs->unfinished_count++;
    return 0;
}

void job_mark_ended(struct job *job, double time)
{
    struct jobs *jobs = &job->dispatcher->jobs;

    job->ended = time;
    DL_DELETE(jobs->unfinished, job);
    DL_APPEND(jobs->ended, job);
    jobs->unfinished_count--;
    policy_destroy(job->policy);
    job->policy = NULL;
}

static void unlist(struct job *job)
{
    struct jobs *jobs = &job->dispatcher->jobs;

    if (!job->ended)
        job_mark_ended(job, clock_wall());
    DL_DELETE(jobs->ended, job); // NOLINT(clang-analyzer-core.NullDereference): it is in that list
    HASH_DEL(jobs->by_id, job);
    HASH_DELETE(by_token, jobs->by_token, job);
}

void job_destroy(struct job *job)
{
    if (!job)
        return;
    if (job->prev)
        unlist(job);
    groups_destroy(job->groups);
    stints_release(job);
    spool_close(&job->spool);
    tasks_release(&job->tasks);
    needs_release(&job->needs);
    pack_release(&job->notices);
    free(job);
}

struct job *jobs_find(const struct dispatcher *dispatcher, uint64_t id)
{
    struct job *job;

    HASH_FIND(hh, dispatcher->jobs.by_id, &id, sizeof id, job);
    return job;
}

struct job *jobs_find_token(const struct dispatcher *dispatcher, uint64_t token)
{
    struct job *job;

    HASH_FIND(by_token, dispatcher->jobs.by_token, &token, sizeof token, job);
    return job;
}

struct job *jobs_look_up(const struct dispatcher *dispatcher, uint64_t id, struct error *error)
{
    struct job *job = jobs_find(dispatcher, id);

    if (!job)
        error_set(error, ENOENT, "there is no job %llu%s; `vagus jobs --all` lists them",
                  (unsigned long long)id,
                  id > 0 && id <= dispatcher->jobs.last_id ? " any more" : "");
    return job;
}

uint32_t job_look_up_task(const struct job *job, uint32_t number, struct error *error)
{
    uint32_t index = tasks_find(&job->tasks, number);

    if (index == TASKS_NONE)
        error_set(error, ENOENT, "job %llu has no task %u", (unsigned long long)job->id, number);
    return index;
}

void jobs_release(struct dispatcher *dispatcher)
{
    struct user *user = dispatcher->jobs.users;

    for (struct job *job = dispatcher->jobs.by_id, *following; job; job = following) {
        following = job->hh.next;
        job_destroy(job);
    }
    HASH_CLEAR(hh, dispatcher->jobs.users);
    for (struct user *following; user; user = following) {
        following = user->hh.next;
        free(user);
    }
}

enum job_state job_state(const struct job *job)
{
    if (!job->ended)
        return job->started ? JOB_RUNNING : JOB_WAITING;
    if (job->stopped)
        return job->verdict;
    return job->tasks.failed > 0 || job->input_cut_short ? JOB_FAILED : JOB_DONE;
}

const char *job_reason(const struct job *job)
{
    return !job->stopped && job->input_cut_short ? "its client left before all its input had come"
                                                 : job->reason;
}

bool job_is_recovering(const struct job *job)
{
    return job->restored && job->dispatcher->recovering_until > 0;
}

bool job_is_movable(const struct job *job)
{
    return job->spec.kind == JOB_RUN || job->spec.kind == JOB_BATCH;
}

int job_add_record(struct job *job, const struct record *record)
{
    if (tasks_add_record(&job->tasks, record) < 0)
        return -1;
    if (record->node == TASKS_NONE)
        return 0;
    if (!job->started || record->start < job->started)
        job->started = record->start;

    struct stint *stint = stint_find_or_add(job, nodes_at(job->dispatcher, record->node));
    if (!stint)
        return 0;
    stint->seconds += record->seconds;
    if (task_succeeded(record->outcome, record->code)) {
        stint->succeeded++;
    } else if (record->outcome != TASK_CANCELLED) {
        stint->failed++;
        job->failed_attempts++;
    }
    return 0;
}

uint32_t job_running(const struct job *job)
{
    return job->tasks.running > job->sent_ahead ? job->tasks.running - job->sent_ahead : 0;
}

uint32_t job_waiting(const struct job *job)
{
    return tasks_waiting(&job->tasks) + job->tasks.running - job_running(job);
}

double job_seconds_left(const struct job *job)
{
    if (job->ended)
        return 0;
    if (!job->policy || !job->input_closed)
        return NAN;

    size_t left = job->stopped ? 0 : tasks_waiting(&job->tasks);
    double seconds = policy_time_left(job->policy, left, clock_monotonic());
    return seconds < 0 ? NAN : seconds;
}

void job_notice(struct job *job, const char *format, ...)
{
    char text[1200];
    va_list arguments;

    if (job->notices.size > MOST_NOTICE_BYTES)
        return;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    string_list_add(&job->notices, text);
    watch_wake(job);
}
