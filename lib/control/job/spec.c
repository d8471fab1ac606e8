#include "control/job/spec.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/parse.h"

static bool stays_below(const char *path)
{
    for (const char *part = path;; part += strcspn(part, "/") + 1) {
        size_t length = strcspn(part, "/");

        if (length == 0 || (length == 2 && strncmp(part, "..", 2) == 0))
            return false;
        if (!part[length])
            return true;
    }
}

static int check_count(size_t count, size_t most, const char *things, struct error *error)
{
    if (count > most)
        return error_set(error, E2BIG, "%zu %s are over the limit of %zu", count, things, most);
    return 0;
}

static bool is_span(double seconds)
{
    return seconds >= 0 && seconds < 1e10;
}

static bool is_well_formed(const Pb__JobSpec *spec)
{
    for (size_t i = 0; i < spec->n_staged; i++)
        if (!spec->staged[i]->path || spec->staged[i]->digest.len != JOB_DIGEST_SIZE)
            return false;
    for (size_t i = 0; i < spec->n_dependencies; i++)
        if (spec->dependencies[i]->on >= AFTER_KINDS)
            return false;
    if (spec->kind != JOB_GANG &&
        (spec->flags & (JOB_ALLOCATION | JOB_UNSIZED) || spec->ranks_per_node > 0))
        return false;
    return spec->token != 0 && spec->kind <= JOB_GANG && spec->folder &&
           message_strings(spec->environment).size == spec->environment.len &&
           spec->halt_when <= HALT_NOW && spec->halt_on <= HALT_ON_END &&
           isfinite(spec->halt_percent) && is_span(spec->timeout) && is_span(spec->cpu_time) &&
           is_span(spec->warning_seconds) && is_span(spec->grace) && spec->warning_signal < NSIG;
}

static size_t count_after_each(const Pb__JobSpec *spec)
{
    size_t count = 0;

    for (size_t i = 0; i < spec->n_dependencies; i++)
        count += spec->dependencies[i]->on == AFTER_EACH;
    return count;
}

/* The addresses go into the header of a mail. */
static int check_notify(const Pb__Notify *notify, struct error *error)
{
    const char *mail = notify->mail ? notify->mail : "";

    for (const char *byte = mail; *byte; byte++)
        if (!isalnum((unsigned char)*byte) && !strchr("@.,_-+=%'", *byte))
            return error_set(error, EINVAL,
                             "\"%.200s\" is not a list of mail addresses; for a command there is "
                             "--notify-command",
                             mail);
    if (check_count(strlen(mail), JOB_MAX_NOTIFY_SIZE, "bytes of addresses", error) < 0)
        return -1;
    return check_count(notify->command ? strlen(notify->command) : 0, JOB_MAX_NOTIFY_SIZE,
                       "bytes of a command that notifies", error);
}

static int check_size(const Pb__JobSpec *spec, struct error *error)
{
    Pb__JobSpec bare = *spec;

    bare.n_staged = 0;

    size_t size = protobuf_c_message_get_packed_size(&bare.base);
    if (check_count(size, JOB_MAX_SPEC_SIZE, "bytes of command and environment", error) < 0)
        return -1;
    return spec->n_staged == 0
               ? 0
               : check_count(protobuf_c_message_get_packed_size(&spec->base) - size,
                             JOB_MAX_STAGED_LIST_SIZE, "bytes that list the staged files", error);
}

int job_spec_check(const Pb__JobSpec *spec, struct error *error)
{
    if (!spec || !is_well_formed(spec))
        return error_set(error, EINVAL, "the job's description is malformed");
    if (spec->folder[0] != '/')
        return error_set(error, EINVAL, "the job's folder \"%s\" is not absolute", spec->folder);
    if (check_count(spec->n_staged, JOB_MAX_STAGED_FILES, "staged files", error) < 0 ||
        check_count(spec->retries, JOB_MAX_RETRIES, "retries", error) < 0 ||
        check_count(spec->n_requirements, JOB_MAX_REQUIREMENTS, "requirements", error) < 0 ||
        check_count(spec->n_resources, JOB_MAX_RESOURCES, "resources", error) < 0 ||
        check_count(job_spec_count_dependencies(spec), JOB_MAX_AFTER, "jobs to wait for", error) <
            0 ||
        check_count(count_after_each(spec), JOB_MAX_AFTER_EACH, "jobs to follow task by task",
                    error) < 0 ||
        (spec->io && check_count(spec->io->n_inputs + spec->io->n_returns, JOB_MAX_FILE_PATTERNS,
                                 "files to transfer and return", error) < 0) ||
        check_size(spec, error) < 0)
        return -1;
    if (spec->notify && check_notify(spec->notify, error) < 0)
        return -1;
    for (size_t i = 0; i < spec->n_staged; i++)
        if (!stays_below(spec->staged[i]->path) || spec->staged[i]->size >> 48)
            return error_set(error, EINVAL, "cannot stage \"%s\": it is not below the job's folder",
                             spec->staged[i]->path);
    return 0;
}

size_t job_spec_count_dependencies(const Pb__JobSpec *spec)
{
    return spec->n_after + spec->n_dependencies;
}

struct dependency job_spec_dependency(const Pb__JobSpec *spec, size_t index)
{
    if (index < spec->n_after)
        return (struct dependency){spec->after[index], AFTER_SUCCESS};

    const Pb__Dependency *dependency = spec->dependencies[index - spec->n_after];
    bool as_a_whole = dependency->on == AFTER_EACH && spec->kind > JOB_BATCH;
    return (struct dependency){dependency->job, as_a_whole ? AFTER_SUCCESS : dependency->on};
}

void job_spec_take_modifiable(Pb__JobSpec *spec, const Pb__JobSpec *from)
{
    spec->priority = from->priority;
    spec->begin = from->begin;
    spec->timeout = from->timeout;
    spec->cpu_time = from->cpu_time;
    spec->memory = from->memory;
    spec->cpus = from->cpus;
    spec->most_running = from->most_running;
    spec->retries = from->retries;
    spec->nodes = from->nodes;
    spec->n_nodes = from->n_nodes;
    spec->weights = from->weights;
    spec->n_weights = from->n_weights;
    spec->excluded = from->excluded;
    spec->n_excluded = from->n_excluded;
    spec->requirements = from->requirements;
    spec->n_requirements = from->n_requirements;
}

bool job_kind_reruns(enum job_kind kind, uint32_t flags)
{
    return (kind == JOB_RUN || kind == JOB_BATCH) && !(flags & JOB_NO_RERUN);
}

uint64_t job_spec_staged_size(const Pb__JobSpec *spec)
{
    uint64_t total = 0;

    for (size_t i = 0; i < spec->n_staged; i++)
        total += spec->staged[i]->size;
    return total;
}

uint32_t job_spec_step_cpus(const Pb__JobSpec *spec)
{
    return spec->step_cpus > 0 && spec->step_cpus < spec->cpus ? spec->step_cpus : spec->cpus;
}

bool job_spec_tells_places(const Pb__JobSpec *spec)
{
    return spec->flags & JOB_ALLOCATION || (spec->io && spec->io->n_variables > 0);
}

int job_parse_amount(const char *text, char name[JOB_MAX_NAME], double *amount, struct error *error)
{
    size_t length = strcspn(text, "=");

    if (length == 0 || length >= JOB_MAX_NAME || !text[length] ||
        parse_real(text + length + 1, amount, NULL) < 0 || *amount < 0)
        return error_set(error, EINVAL, "\"%s\" is not of the form NAME=NUMBER", text);
    snprintf(name, JOB_MAX_NAME, "%.*s", (int)length, text);
    return 0;
}
