/* Queries that change a job which is in the queue. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "dispatcher/clients/query.h"

static int check_changeable(struct query *query)
{
    if (session_check_owner(query->session, query->job, &query->error) < 0)
        return -1;
    if (job_has_ended(query->job))
        return error_set(&query->error, EALREADY, "job %" PRIu64 " has ended", query->job->id);
    return 0;
}

/* ---- Holds ---- */

static json_t *set_hold(struct query *query, enum job_hold hold)
{
    if (check_changeable(query) < 0)
        return NULL;
    if (query->job->hold == HOLD_BY_ADMIN && query->session->trust < TRUST_ADMIN) {
        error_set(&query->error, EACCES, "job %" PRIu64 " is held by an administrator",
                  query->job->id);
        return NULL;
    }
    job_emit(query->job, &(Pb__Hold){MESSAGE(hold), .hold = hold});
    return json_object();
}

json_t *hold_job(struct query *query)
{
    bool is_own = strcmp(query->session->user, query->job->user->name) == 0;

    return set_hold(query, is_own ? HOLD_BY_OWNER : HOLD_BY_ADMIN);
}

json_t *release_job(struct query *query)
{
    return set_hold(query, HOLD_NONE);
}

/* ---- Reading the changes ---- */

static int check_numbers(struct query *query)
{
    static const struct {
        const char *name;
        double lowest, highest;
    } ranges[] = {{"priority", -JOB_MAX_PRIORITY, JOB_MAX_PRIORITY},
                  {"begin", 0, UINT32_MAX},
                  {"timeout", 0, UINT32_MAX},
                  {"cpu_time", 0, UINT32_MAX},
                  {"memory", 0, 0x1p60},
                  {"cpus", 0, WIRE_MAX_SLOTS},
                  {"most_running", 0, JOB_MAX_TASKS},
                  {"retries", 0, JOB_MAX_RETRIES}};

    for (size_t i = 0; i < sizeof ranges / sizeof *ranges; i++) {
        double number = query_number(query, ranges[i].name, NAN);

        if (query_parameter(query, ranges[i].name) &&
            !(number >= ranges[i].lowest && number <= ranges[i].highest))
            return error_set(&query->error, EINVAL, "%s must be a number from %.0f to %.0f",
                             ranges[i].name, ranges[i].lowest, ranges[i].highest);
    }
    return 0;
}

static int read_texts(struct query *query, const char *name, const char ***texts, size_t *count)
{
    const json_t *list = query_parameter(query, name);
    bool valid = json_is_array(list);

    if (!list)
        return 0;
    *count = json_array_size(list);
    if (!(*texts = arena_alloc(&query->arena, (*count + 1) * sizeof **texts)))
        return error_no_memory(&query->error);
    for (size_t i = 0; i < *count; i++)
        valid &= ((*texts)[i] = json_string_value(json_array_get(list, i))) != NULL;
    return valid ? 0 : error_set(&query->error, EINVAL, "%s must be an array of texts", name);
}

static int read_changes(struct query *query, Pb__JobSpec *spec)
{
    if (check_numbers(query) < 0 ||
        read_texts(query, "only_nodes", &spec->nodes, &spec->n_nodes) < 0 ||
        read_texts(query, "excluded", &spec->excluded, &spec->n_excluded) < 0 ||
        read_texts(query, "requirements", &spec->requirements, &spec->n_requirements) < 0)
        return -1;
    if (query_parameter(query, "only_nodes"))
        spec->n_weights = 0;
    spec->priority = (int32_t)query_number(query, "priority", spec->priority);
    spec->begin = (uint32_t)query_number(query, "begin", spec->begin);
    spec->timeout = query_number(query, "timeout", spec->timeout);
    spec->cpu_time = query_number(query, "cpu_time", spec->cpu_time);
    spec->memory = (uint64_t)query_number(query, "memory", (double)spec->memory);
    spec->cpus = (uint32_t)query_number(query, "cpus", spec->cpus);
    spec->most_running = (uint32_t)query_number(query, "most_running", spec->most_running);
    spec->retries = (uint32_t)query_number(query, "retries", spec->retries);
    return 0;
}

/* ---- Checking them ---- */

static int check_against_running(struct query *query, const struct job *changed)
{
    const struct job *job = query->job, *claimant = plan_claimant_beside(job);

    if (job->attempts && changed->needs->slots != job->needs->slots)
        return error_set(&query->error, EBUSY,
                         "job %" PRIu64 " has running tasks, so its --cpus cannot change; hold it "
                         "until they have ended",
                         job->id);
    if (claimant && job_time_limit(changed) > job_time_limit(job) &&
        query->session->trust < TRUST_ADMIN)
        return error_set(&query->error, EBUSY,
                         "job %" PRIu64 " waits for a node that job %" PRIu64 " runs on, so only "
                         "an administrator can give that more time",
                         claimant->id, job->id);
    return 0;
}

/* As for a new job. */
static int check_changes(struct query *query, Pb__JobSpec *spec)
{
    const struct job *job = query->job;
    struct error *error = &query->error;
    Pb__Submitted submitted = {MESSAGE(submitted), .user = job->user->name, .spec = spec,
                               .by_admin = job->terms.by_admin};
    struct job *changed = job_create(query->state, 0, &submitted, error);

    if (!changed)
        return -1;
    changed->tasks.count = job->terms.kind == JOB_GANG ? job->tasks.count : 0;

    bool failed = check_against_running(query, changed) < 0 || plan_check(changed, error) < 0 ||
                  (changed->tasks.count > 0 && plan_check_gang(changed, error) < 0) ||
                  submit_check_bytes(query->clients, job->user, changed->spec_size, error) < 0;
    int cause = errno;
    job_destroy(changed);
    errno = cause;
    return failed ? -1 : 0;
}

json_t *modify_job(struct query *query)
{
    Pb__JobSpec *spec = job_spec(query->job, &query->arena);
    Pb__JobSpec changes = {MESSAGE(job_spec)};

    if (!spec || check_changeable(query) < 0 || read_changes(query, spec) < 0 ||
        check_changes(query, spec) < 0)
        return NULL;
    job_spec_take_modifiable(&changes, spec);
    return job_emit(query->job, &(Pb__Modified){MESSAGE(modified), .spec = &changes})
               ? json_object()
               : NULL;
}
