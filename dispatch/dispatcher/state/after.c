#include "dispatcher/state/after.h"

struct numbered {
    uint32_t number, index;
};

/* Only a job that has a part in a dependency has these. */
struct links {
    ARRAY(struct dependency) dependents;
    ARRAY(uint64_t) followers, followed;
    size_t unfinished_followers;
    ARRAY(Pb__Successes *) successes; /* of those that it follows in the history */
    ARRAY(struct numbered) by_number; /* its tasks */
    ARRAY(uint32_t) doomed;           /* a stack, whose top is not done */
};

static struct links *links_of(struct job *job)
{
    return job->links ? job->links : (job->links = state_alloc(job->state, sizeof *job->links));
}

void links_destroy(struct links *links)
{
    if (!links)
        return;
    ARRAY_EACH (successes, &links->successes)
        message_free(*successes);
    array_release(&links->successes);
    array_release(&links->dependents);
    array_release(&links->followers);
    array_release(&links->followed);
    array_release(&links->by_number);
    array_release(&links->doomed);
    free(links);
}

static void note_affected(const struct job *job)
{
    state_check(job->state, array_push(&job->state->affected, job->id) == 0);
}

/* ---- Tasks by their numbers ---- */

static int by_number(const void *left, const void *right)
{
    const struct numbered *a = left, *b = right;

    if (a->number != b->number)
        return a->number < b->number ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static void index_numbers(const struct job *job)
{
    struct links *links = job->links;
    bool sorted = true;

    for (uint32_t index = (uint32_t)links->by_number.count; index < job->tasks.count; index++) {
        struct numbered added = {tasks_at(&job->tasks, index)->number, index};

        sorted &= index == 0 || links->by_number.items[index - 1].number <= added.number;
        if (!state_check(job->state, array_push(&links->by_number, added) == 0))
            break;
    }
    if (!sorted)
        array_sort(&links->by_number, by_number);
}

/* The index of the `nth` task with that number, from 0; or TASKS_NONE. */
static uint32_t find_numbered(const struct job *job, uint32_t number, size_t nth)
{
    index_numbers(job);

    const struct numbered *all = job->links->by_number.items;
    size_t count = job->links->by_number.count, low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (all[middle].number < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low + nth < count && all[low + nth].number == number ? all[low + nth].index : TASKS_NONE;
}

int after_list_successes(struct job *job, number_ranges *ranges)
{
    if (!links_of(job))
        return -1;
    index_numbers(job);
    ARRAY_EACH (task, &job->links->by_number) {
        if (!tasks_has_succeeded(&job->tasks, task->index))
            continue;
        if (ranges->count > 0 && task->number - ranges->items[ranges->count - 1] <= 1)
            ranges->items[ranges->count - 1] = task->number;
        else if (array_push(ranges, task->number) < 0 || array_push(ranges, task->number) < 0)
            return -1;
    }
    return job->state->out_of_memory ? -1 : 0;
}

static int compare_with_range(const void *number, const void *range)
{
    const uint32_t *ends = range, wanted = *(const uint32_t *)number;

    return (wanted > ends[1]) - (wanted < ends[0]);
}

static bool is_among(const Pb__Successes *successes, uint32_t number)
{
    return successes->n_ranges > 0 && bsearch(&number, successes->ranges, successes->n_ranges / 2,
                                              2 * sizeof number, compare_with_range);
}

/* ---- Task by task ---- */

/* The worse comes later. */
enum prospect { MAY_RUN, MUST_WAIT, DOOMED };

static enum prospect prospect_after(const struct job *earlier, uint32_t number)
{
    uint32_t index = find_numbered(earlier, number, 0);

    if (index != TASKS_NONE && tasks_at(&earlier->tasks, index)->done)
        return tasks_has_succeeded(&earlier->tasks, index) ? MAY_RUN : DOOMED;
    if (!job_has_ended(earlier))
        return MUST_WAIT;
    return earlier->verdict == JOB_DONE ? MAY_RUN : DOOMED;
}

static void judge_task(struct job *job, uint32_t index)
{
    uint32_t number = tasks_at(&job->tasks, index)->number;
    enum prospect worst = MAY_RUN;

    if (!tasks_at(&job->tasks, index)->blocked)
        return;
    ARRAY_EACH (successes, &job->links->successes)
        if (!is_among(*successes, number))
            worst = DOOMED;
    ARRAY_EACH (id, &job->links->followed) {
        const struct job *earlier = jobs_find(job->state, *id);
        enum prospect prospect = earlier ? prospect_after(earlier, number) : MAY_RUN;

        worst = prospect > worst ? prospect : worst;
    }
    if (worst == MAY_RUN)
        tasks_unblock(&job->tasks, index);
    else if (worst == DOOMED)
        state_check(job->state, array_push(&job->links->doomed, index) == 0);
}

void after_note_task(struct job *job, uint32_t index)
{
    if (!job->links || job->links->followed.count + job->links->successes.count == 0)
        return;
    tasks_block(&job->tasks, index);
    judge_task(job, index);
}

static struct job *follower_with_blocked_tasks(const struct job *job, uint64_t id)
{
    struct job *later = jobs_find(job->state, id);

    if (!later || job_has_ended(later) || later->tasks.blocked == 0)
        return NULL;
    note_affected(later);
    return later;
}

void after_note_result(struct job *job, uint32_t index)
{
    struct links *links = job->links;
    uint32_t number = tasks_at(&job->tasks, index)->number, found;

    if (!links)
        return;
    while (links->doomed.count > 0 && tasks_at(&job->tasks, after_doomed_task(job))->done)
        links->doomed.count--;
    ARRAY_EACH (id, &links->followers) {
        struct job *later = follower_with_blocked_tasks(job, *id);

        for (size_t nth = 0; later && (found = find_numbered(later, number, nth)) != TASKS_NONE;
             nth++)
            judge_task(later, found);
    }
}

uint32_t after_doomed_task(const struct job *job)
{
    const struct links *links = job->links;

    return links && links->doomed.count > 0 ? links->doomed.items[links->doomed.count - 1]
                                            : TASKS_NONE;
}

bool after_has_dependents(const struct job *job)
{
    return job->links && job->links->dependents.count > 0;
}

bool after_is_dependent(const struct job *job, const struct job *earlier)
{
    if (earlier->links)
        ARRAY_EACH (dependent, &earlier->links->dependents)
            if (dependent->job == job->id)
                return true;
    return false;
}

bool after_has_followers(const struct job *job)
{
    return job->links && job->links->unfinished_followers > 0;
}

const struct job *after_followed_job(const struct job *job)
{
    for (size_t i = 0; job->links && i < job->links->followed.count; i++) {
        const struct job *earlier = jobs_find(job->state, job->links->followed.items[i]);

        if (earlier && !job_has_ended(earlier))
            return earlier;
    }
    return NULL;
}

static void follow(struct job *job, struct job *earlier)
{
    if (links_of(job) && links_of(earlier) &&
        state_check(job->state, array_push(&job->links->followed, earlier->id) == 0 &&
                                    array_push(&earlier->links->followers, job->id) == 0))
        earlier->links->unfinished_followers++;
}

void after_stop_following(struct job *job)
{
    for (size_t i = 0; job->links && i < job->links->followed.count; i++) {
        const struct job *earlier = jobs_find(job->state, job->links->followed.items[i]);

        if (earlier)
            earlier->links->unfinished_followers--;
    }
}

static void keep_successes(struct job *job, const Pb__Successes *successes)
{
    Pb__Successes *copy = message_clone(successes);

    if (!state_check(job->state,
                     copy && links_of(job) && array_push(&job->links->successes, copy) == 0))
        message_free(copy);
}

/* ---- Whole jobs ---- */

bool after_is_met(enum job_after on, enum job_state ended_as)
{
    return on == AFTER_ANY || (ended_as == JOB_DONE) != (on == AFTER_FAILURE);
}

static void note_predecessor_ended(struct job *job, enum job_after on, const struct job *earlier)
{
    if (!after_is_met(on, earlier->verdict) && !job->failed_predecessor) {
        job->failed_predecessor = earlier->id;
        job->predecessor_state = earlier->verdict;
    }
}

static void depend(struct job *job, enum job_after on, struct job *earlier)
{
    if (on == AFTER_EACH)
        follow(job, earlier);
    else if (job_has_ended(earlier))
        note_predecessor_ended(job, on, earlier);
    else if (links_of(earlier) &&
             state_check(job->state, array_push(&earlier->links->dependents,
                                                (struct dependency){job->id, on}) == 0))
        job->predecessors++;
}

void after_note_submitted(struct job *job, const Pb__Submitted *submitted)
{
    job->failed_predecessor = submitted->failed_predecessor;
    job->predecessor_state = submitted->predecessor_state;
    for (size_t i = 0; i < submitted->n_successes; i++)
        keep_successes(job, submitted->successes[i]);
    for (size_t i = 0; i < job_spec_count_dependencies(submitted->spec); i++) {
        struct dependency dependency = job_spec_dependency(submitted->spec, i);
        struct job *earlier = jobs_find(job->state, dependency.job);

        if (earlier)
            depend(job, dependency.on, earlier);
    }
    if (job->predecessors > 0 || job->failed_predecessor)
        job->phase = PHASE_BLOCKED;
}

void after_note_ended(struct job *job)
{
    if (!job->links)
        return;
    ARRAY_EACH (dependent, &job->links->dependents) {
        struct job *later = jobs_find(job->state, dependent->job);

        if (!later || later->phase != PHASE_BLOCKED)
            continue;
        note_predecessor_ended(later, dependent->on, job);
        if (--later->predecessors == 0 && !later->failed_predecessor)
            later->phase = PHASE_QUEUED;
        note_affected(later);
    }
    ARRAY_EACH (id, &job->links->followers) {
        struct job *later = follower_with_blocked_tasks(job, *id);

        for (uint32_t index = 0; later && index < later->tasks.count; index++)
            judge_task(later, index);
    }
}
