/* The listing of jobs: those in the state and those in the history, as one, in pages. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/json.h"
#include "dispatcher/clients/query.h"
#include "dispatcher/plan/why.h"

enum {
    USUAL_JOBS = 200,
    MOST_JOBS_ON_PAGE = 10000,
    MOST_LOOKED_AT = 100000, /* for one page, of the jobs in the state */
    BYTES_OF_JOB = 460,      /* in JSON, beside its texts */
    PAGE_BYTES = 4 << 20,
    UNPAGED_BYTES = 16 << 20,
};

static json_t *time_or_null(double time)
{
    return time > 0 ? json_rounded(time) : json_null();
}

static json_t *describe_summary(const struct session *asker, const Pb__JobSummary *job)
{
    bool shows_command = session_may_read(asker, job->user);
    bool is_measured = job->cpu_seconds > 0 || job->peak_memory > 0;
    bool used_gpus = job->gpu_seconds > 0 || job->peak_gpu_memory > 0;

    /* clang-format off */
    return json_pack(
        "{s:I, s:o, s:o, s:o, s:b, s:s, s:s, s:o, s:s, s:i, s:i, s:I, s:o, s:o, s:o, s:I, s:I, s:I, "
        "s:I, s:I, s:I, s:I, s:I, s:o, s:o, s:o, s:o, s:o, s:o}",
        "id", (json_int_t)job->id,
        "name", json_of_text(job->name),
        "user", json_of_text(job->user),
        "command", json_of_text(shows_command ? job->command : NULL),
        "command_cut", shows_command && job->command_cut,
        "kind", job->kind,
        "state", job_state_name(job->state),
        "reason", json_of_text(job->reason),
        "policy", job->policy,
        "priority", job->priority,
        "cpus", job->cpus,
        "memory", (json_int_t)job->memory,
        "submitted", time_or_null(job->submitted),
        "started", time_or_null(job->started),
        "ended", time_or_null(job->ended),
        "tasks", (json_int_t)job->tasks,
        "waiting", (json_int_t)job->waiting,
        "running", (json_int_t)job->running,
        "succeeded", (json_int_t)job->succeeded,
        "failed", (json_int_t)job->failed,
        "cancelled", (json_int_t)job->cancelled,
        "retried", (json_int_t)job->retried,
        "requeued", (json_int_t)job->requeued,
        "cpu_seconds", json_rounded(is_measured ? job->cpu_seconds : NAN),
        "peak_memory", json_of_number(job->peak_memory > 0 ? (double)job->peak_memory : NAN),
        "gpu_seconds", json_rounded(used_gpus ? job->gpu_seconds : NAN),
        "peak_gpu_memory", json_of_number(used_gpus ? (double)job->peak_gpu_memory : NAN),
        "task_seconds", json_of_number(job->task_seconds),
        "seconds_left", json_rounded(job->seconds_left));
    /* clang-format on */
}

json_t *describe_job(struct query *query, const struct job *job, size_t most_command)
{
    struct arena arena = {0};
    Pb__JobSummary *summary = job_summarize(job, most_command, &arena);
    struct error waits;

    if (summary && job_running(job) == 0 && why_waits(query->clients->plan, job, &waits))
        summary->reason = waits.text;
    if (summary && !job->farm)
        summary->seconds_left = plan_seconds_left(job);

    json_t *description = summary ? describe_summary(query->session, summary) : NULL;
    arena_release(&arena);
    return description;
}

/* ---- Which jobs ---- */

struct listing {
    struct job_filter filter;
    bool ended_too, ended_only, paged;
    size_t most, most_bytes;
};

static const char *text_or_null(const struct query *query, const char *name)
{
    return query_text(query, name)[0] ? query_text(query, name) : NULL;
}

static struct listing listing_of(const struct query *query)
{
    int state = job_state_named(query_text(query, "state"));
    bool ended_only = strcmp(query_text(query, "state"), "ended") == 0;
    bool paged = query_flag(query, "page");
    struct job_search search = job_search_of(query_text(query, "search"));
    uint64_t before = query_whole(query, "before", INT64_MAX, INT64_MAX);

    return (struct listing){
        .filter = {.before = search.id > 0 && search.id < before ? search.id + 1 : before,
                   .search = search,
                   .user = text_or_null(query, "user"),
                   .name = text_or_null(query, "name"),
                   .state = state,
                   .since = query_number(query, "since", 0)},
        .ended_too = state < 0 ? ended_only || query_flag(query, "all") : state >= JOB_DONE,
        .ended_only = ended_only,
        .paged = paged,
        .most = query_whole(query, "limit", USUAL_JOBS, paged ? MOST_JOBS_ON_PAGE : UINT32_MAX),
        .most_bytes = paged ? PAGE_BYTES : UNPAGED_BYTES};
}

static bool matches(const struct listing *listing, const struct job *job)
{
    const struct job_filter *filter = &listing->filter;

    return (job_has_ended(job) ? listing->ended_too : !listing->ended_only) &&
           (filter->state < 0 || filter->state == (int)job_state(job)) &&
           (!filter->user || strcmp(filter->user, job->user->name) == 0) &&
           (!filter->name || strncmp(filter->name, job->name, JOB_NAME_SIZE - 1) == 0) &&
           job_search_finds(&filter->search, job->id, job->name, job->user->name,
                            job_state_name(job_state(job)));
}

static const struct job_index *shortest_index(const struct state *state,
                                              const struct listing *listing)
{
    static const struct job_index empty;
    const struct job_filter *filter = &listing->filter;
    const struct user *user = filter->user ? users_find(state, filter->user) : NULL;
    const struct job_index *of_state = filter->state == JOB_RUNNING ? &state->jobs.running
                                       : filter->state >= JOB_DONE || listing->ended_only
                                           ? &state->jobs.ended
                                           : &state->jobs.all;

    if (filter->user && !user)
        return &empty;
    return user && user->jobs.count < of_state->count ? &user->jobs : of_state;
}

/* ---- One page ---- */

struct page {
    json_t *jobs;
    size_t bytes;
    uint64_t next; /* all jobs from this id up are dealt with; 0 once all are */
};

static void add(struct page *page, json_t *job)
{
    page->bytes += BYTES_OF_JOB + json_string_length(json_object_get(job, "command")) +
                   json_string_length(json_object_get(job, "reason"));
    json_append(&page->jobs, job);
}

/* Merges the jobs in the state with those that were read from the history. */
static struct page fill_page(struct query *query, const struct listing *listing)
{
    const struct job_index *index = shortest_index(query->state, listing);
    size_t cursor = job_index_seek(index, listing->filter.before), old = 0;
    const struct job *job = job_index_previous(index, &cursor);
    struct page page = {.jobs = json_array(), .next = listing->filter.before};

    for (size_t looked = 0; page.jobs; looked++) {
        const Pb__JobSummary *archived = old < query->jobs.count ? query->jobs.items[old] : NULL;

        if (job && job->id < listing->filter.search.id)
            job = NULL;
        if (!archived && !job && !query->has_more)
            page.next = 0;
        if ((!archived && (!job || query->has_more)) || page.bytes > listing->most_bytes ||
            (listing->paged && looked == MOST_LOOKED_AT))
            break;

        bool from_state = job && (!archived || job->id >= archived->id);
        bool wanted = !from_state || matches(listing, job);
        if (wanted && json_array_size(page.jobs) == listing->most)
            break;
        if (wanted)
            add(&page, from_state ? describe_job(query, job, SUMMARY_COMMAND_SIZE)
                                  : describe_summary(query->session, archived));
        page.next = from_state ? job->id : archived->id;
        old += archived && archived->id == page.next;
        if (from_state)
            job = job_index_previous(index, &cursor);
    }
    return page;
}

static json_t *describe_page(const struct state *state, const char *name, struct page page)
{
    const struct user *user = name ? users_find(state, name) : NULL;
    size_t unfinished = !name  ? state->jobs.all.count - state->jobs.ended.count
                        : user ? user->unfinished
                               : 0;
    size_t running = !name ? state->jobs.running.count : user ? user->running : 0;

    return json_pack("{s:o, s:o, s:I, s:I}", "jobs", page.jobs, "next",
                     page.next ? json_integer((json_int_t)page.next) : json_null(), "waiting",
                     (json_int_t)(unfinished - running), "running", (json_int_t)running);
}

static json_t *answer(struct query *query)
{
    struct listing listing = listing_of(query);
    struct page page = fill_page(query, &listing);

    if (listing.paged)
        return describe_page(query->state, listing.filter.user, page);
    if (!page.jobs || page.next == 0 || json_array_size(page.jobs) == listing.most)
        return page.jobs;
    json_decref(page.jobs);
    error_set(&query->error, E2BIG, "the answer would be over 16 MiB; ask for less, or for pages");
    return NULL;
}

static void read_history(struct sql *sql, void *context)
{
    struct query *query = context;
    struct listing listing = listing_of(query);

    query->has_more = history_list(sql, &listing.filter, listing.most, listing.most_bytes,
                                   &query->jobs, &query->arena);
}

json_t *list_jobs(struct query *query)
{
    const char *state = query_text(query, "state");

    if (state[0] && job_state_named(state) < 0 && strcmp(state, "ended") != 0) {
        error_set(&query->error, EINVAL,
                  "there is no state \"%s\": use waiting, running, done, failed, cancelled or "
                  "unrunnable",
                  state);
        return NULL;
    }
    return listing_of(query).ended_too ? query_read_history(query, read_history, answer)
                                       : answer(query);
}
