#include "dispatcher/state/job.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "control/job/files.h"
#include "dispatcher/state/after.h"
#include "dispatcher/state/environment.h"
#include "dispatcher/state/experience.h"

/* An exec takes no slot, so nothing else would keep it from being a way round the queue. */
static const double LONGEST_EXEC_SECONDS = 3600;

/* All users see the name, so the default skips leading assignments, which may hold secrets. */
static void choose_name(const Pb__JobSpec *spec, char name[JOB_NAME_SIZE])
{
    const char *command = text_of(spec->command);
    const char *word = command + strspn(command, " \t\n");
    size_t length = strcspn(word, " \t\n;|&<>(");
    const char *slash = memrchr(word, '/', length);
    const char *program = slash ? slash + 1 : word;

    if (text_of(spec->name)[0])
        snprintf(name, JOB_NAME_SIZE, "%s", spec->name);
    else if (memchr(word, '=', length) || program == word + length)
        snprintf(name, JOB_NAME_SIZE, "%s", text_of(spec->script)[0] ? "script" : "shell");
    else
        snprintf(name, JOB_NAME_SIZE, "%.*s", (int)(word + length - program), program);
}

static uint32_t flags_of(const Pb__JobSpec *spec)
{
    bool wrapped = files_need_wrapper(spec) || job_spec_tells_places(spec) ||
                   spec->flags & JOB_INTERACTIVE || spec->warning_reach != WARN_GROUP;

    return (spec->flags & ~(uint32_t)(JOB_TAKES_FILES | JOB_NEEDS_WRAPPER)) |
           (spec->io && spec->io->n_inputs > 0 ? JOB_TAKES_FILES : 0) |
           (wrapped ? JOB_NEEDS_WRAPPER : 0);
}

static struct job_terms terms_of(const Pb__JobSpec *spec, bool by_admin)
{
    return (struct job_terms){.memory = spec->memory,
                              .staged_size = job_spec_staged_size(spec),
                              .timeout = spec->timeout,
                              .halt_percent = spec->halt_percent,
                              .grace = (float)spec->grace,
                              .warning_seconds = (float)spec->warning_seconds,
                              .priority = spec->priority,
                              .most_running = spec->most_running,
                              .halt_count = spec->halt_count,
                              .begin = spec->begin,
                              .flags = flags_of(spec),
                              .kind = (uint8_t)spec->kind,
                              .retries = (uint8_t)spec->retries,
                              .halt_when = (uint8_t)spec->halt_when,
                              .halt_on = (uint8_t)spec->halt_on,
                              .notify = spec->notify ? spec->notify->on & NOTIFY_ALL : 0,
                              .by_admin = by_admin};
}

static uint32_t identity_of(const Pb__JobSpec *spec)
{
    const char *parts[] = {text_of(spec->name), text_of(spec->command), text_of(spec->script)};
    uLong sum = 0;

    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        sum = crc32_z(sum, (const Bytef *)parts[i], strlen(parts[i]) + 1);
    return (uint32_t)sum;
}

struct job *job_create(struct state *state, uint64_t id, const Pb__Submitted *submitted,
                       struct error *error)
{
    const Pb__JobSpec *spec = submitted->spec;
    char name[JOB_NAME_SIZE];

    if (job_spec_check(spec, error) < 0)
        return NULL;
    choose_name(spec, name);

    size_t size = protobuf_c_message_get_packed_size(&spec->base), name_size = strlen(name) + 1;
    struct user *user = users_find_or_add(state, text_of(submitted->user));
    struct job *job = user ? malloc(sizeof *job + size + name_size) : NULL;
    if (!job) {
        error_no_memory(error);
        return NULL;
    }
    *job = (struct job){.state = state,
                        .id = id,
                        .token = spec->token,
                        .user = user,
                        .needs = needs_acquire(user, spec, error),
                        .terms = terms_of(spec, submitted->by_admin),
                        .hold = spec->flags & JOB_HELD ? HOLD_BY_OWNER : HOLD_NONE,
                        .phase = PHASE_QUEUED,
                        .identity = identity_of(spec),
                        .spec = job->texts,
                        .spec_size = (uint32_t)size};
    if (!job->needs) {
        free(job);
        return NULL;
    }
    protobuf_c_message_pack(&spec->base, job->spec);
    job->name = memcpy(job->spec + size, name, name_size);
    job->spool_size = job->terms.staged_size;
    return job;
}

static struct needs *replace_spec(struct job *job, const Pb__JobSpec *spec)
{
    size_t size = protobuf_c_message_get_packed_size(&spec->base);
    struct needs *needs =
        job_spec_check(spec, NULL) < 0 ? NULL : needs_acquire(job->user, spec, NULL);
    struct needs *former = job->needs;
    uint8_t *packed = needs ? malloc(size) : NULL;

    if (!packed) {
        needs_release(needs);
        return NULL;
    }
    protobuf_c_message_pack(&spec->base, packed);
    if (job_is_modified(job))
        free(job->spec);
    job->spec = packed;
    job->spec_size = (uint32_t)size;
    job->terms = terms_of(spec, job->terms.by_admin);
    job->needs = needs;
    return former;
}

struct needs *job_modify(struct job *job, const Pb__JobSpec *changes)
{
    struct arena arena = {0};
    Pb__JobSpec *spec = job_spec(job, &arena);
    struct needs *former = NULL;

    if (spec) {
        job_spec_take_modifiable(spec, changes);
        former = replace_spec(job, spec);
    }
    arena_release(&arena);
    return former;
}

void job_destroy(struct job *job)
{
    if (!job)
        return;
    needs_release(job->needs);
    environment_release(job->state, job->environment);
    tallies_release(&job->tallies);
    tasks_release(&job->tasks);
    links_destroy(job->links);
    if (job_is_modified(job))
        free(job->spec);
    array_release(&job->notices);
    experience_destroy(job->experience);
    if (job->farm)
        message_free(job->farm->latest);
    free(job->farm);
    message_free(job->coordinated);
    free(job->reason);
    free(job);
}

void jobs_release(struct state *state)
{
    token_table_release(&state->jobs.by_token);
    ARRAY_EACH (entry, &state->jobs.all.entries)
        job_destroy(entry->job);
    job_index_release(&state->jobs.all);
    job_index_release(&state->jobs.running);
    job_index_release(&state->jobs.ended);
}

struct job *jobs_find(const struct state *state, uint64_t id)
{
    return job_index_find(&state->jobs.all, id);
}

struct job *jobs_find_token(const struct state *state, uint64_t token)
{
    return token_table_find(&state->jobs.by_token, token);
}

bool job_emit(struct job *job, const void *message)
{
    return state_emit(job->state, job, NULL, 0, message);
}

void job_notice(struct job *job, const char *format, ...)
{
    char text[1200];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    job_emit(job, &(Pb__Notice){MESSAGE(notice), .text = text});
}

struct string_list job_notices(const struct job *job)
{
    return (struct string_list){job->notices.items, job->notices.count};
}

Pb__JobSpec *job_spec(const struct job *job, struct arena *arena)
{
    return message_unpack(&pb__job_spec__descriptor, job->spec, job->spec_size, arena);
}

enum job_state job_state(const struct job *job)
{
    return job_has_ended(job) ? job->verdict : job->started > 0 ? JOB_RUNNING : JOB_WAITING;
}

const char *job_reason(const struct job *job)
{
    if (!job->reason && job->input == INPUT_CUT_SHORT)
        return "its client left before all its input had come";
    return text_of(job->reason);
}

enum job_state job_verdict(const struct job *job)
{
    if (job_is_stopped(job))
        return job->verdict;
    return job->tasks.failed > 0 || job->input == INPUT_CUT_SHORT ? JOB_FAILED : JOB_DONE;
}

bool job_has_ended(const struct job *job)
{
    return job->phase == PHASE_ENDED;
}

bool job_is_stopped(const struct job *job)
{
    return job->phase >= PHASE_STOPPING;
}

bool job_is_live(const struct job *job)
{
    return job->terms.flags & JOB_LIVE;
}

bool job_is_auto(const struct job *job)
{
    return job->terms.flags & JOB_AUTO;
}

bool job_is_modified(const struct job *job)
{
    return job->spec != job->texts;
}

bool job_is_deferred(const struct job *job)
{
    return job->state->time < job->terms.begin;
}

bool job_is_held_back(const struct job *job)
{
    return job->hold != HOLD_NONE || job_is_deferred(job);
}

bool job_may_rerun(const struct job *job)
{
    return job_kind_reruns(job->terms.kind, job->terms.flags) && !job_is_stopped(job);
}

bool job_is_restored(const struct job *job)
{
    return job->id <= job->state->last_restored_job;
}

bool job_is_recovering(const struct job *job)
{
    return job->state->recovering && job_is_restored(job);
}

bool job_is_movable(const struct job *job)
{
    return job->terms.kind == JOB_RUN || job->terms.kind == JOB_BATCH;
}

bool job_uses_memory_of(const struct job *job, const struct job *lender)
{
    return job->terms.flags & JOB_STEP && lender->terms.memory > 0;
}

double job_time_limit(const struct job *job)
{
    uint64_t cap = user_caps(job->state, job->user).seconds;
    double limit = job->terms.timeout > 0 ? job->terms.timeout : INFINITY;

    if (job->last_time_limit > 0)
        return job->last_time_limit;
    if (job->terms.kind == JOB_EVERYWHERE && !job->terms.by_admin)
        limit = fmin(limit, LONGEST_EXEC_SECONDS);
    return cap == CAP_NONE ? limit : fmin(limit, (double)cap);
}

uint32_t job_running(const struct job *job)
{
    return job->tasks.running > job->sent_ahead ? job->tasks.running - job->sent_ahead : 0;
}

uint32_t job_waiting(const struct job *job)
{
    return tasks_waiting(&job->tasks) + job->tasks.running - job_running(job);
}

uint32_t job_look_up_task(const struct job *job, uint32_t number, struct error *error)
{
    uint32_t index = tasks_find(&job->tasks, number);

    if (index == TASKS_NONE)
        error_set(error, ENOENT, "job %" PRIu64 " has no task %u", job->id, number);
    return index;
}

void job_extend_spool(struct job *job, uint64_t place, uint64_t size)
{
    if (place >= job->spool_size + JOB_SPOOL_GAP)
        job->spool_gaps += place - job->spool_size;
    if (place + size > job->spool_size)
        job->spool_size = place + size;
}
