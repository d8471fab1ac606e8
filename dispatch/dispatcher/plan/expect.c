#include "dispatcher/plan/expect.h"

#include <math.h>

#include "dispatcher/plan/fit.h"
#include "dispatcher/state/settle.h"

static const double NEGLIGIBLE_MEMORY = 8 << 20, MEMORY_MARGIN = 1.05;

/* A task that was killed for lack of memory was still growing, so its next attempt gets more. */
static const double FIRST_MORE_ROOM = 1.25, LATER_MORE_ROOM = 2;

static const double FOREIGN_USE_SECONDS = 60;

/* With this many measurements, the largest is ignored as an outlier. If a task does get that large,
 * it gives way and runs again. */
enum { ENOUGH_TO_DROP_LARGEST = 10 };

/* Shorter tasks are not packed: they are mostly process start-up, and gain more from being sent to
 * the worker in advance. */
static const double SHORTEST_PACKED = 0.03;

/* A running task's CPU use is averaged with this many seconds of a busy core, so that its first
 * moments do not make it look idle. */
static const double DOUBT_SECONDS = 0.1;

uint64_t expect_memory_for(double peak)
{
    return peak < NEGLIGIBLE_MEMORY ? 0 : (uint64_t)(peak * MEMORY_MARGIN);
}

struct cpu_use cpu_use_of(const struct observation *observation)
{
    return (struct cpu_use){observation->seconds, observation->cpu_seconds,
                            observation->wait_seconds};
}

static struct expectation from_finished(const struct observation *finished, unsigned count)
{
    struct expectation expected = {.witnesses = count};
    double largest = 0, second = 0, work = 0, fewest_cores = INFINITY, most_cores = 0;

    for (const struct observation *each = finished; each < finished + count; each++) {
        double cores = demand_cores(cpu_use_of(each)), seconds = demand_seconds(cpu_use_of(each));

        second = fmax(second, fmin(largest, each->peak_memory));
        largest = fmax(largest, each->peak_memory);
        fewest_cores = fmin(fewest_cores, cores);
        most_cores = fmax(most_cores, cores);
        work += cores * seconds;
        expected.seconds += seconds / count;
        expected.settles_after = fmax(expected.settles_after, each->peak_at + DOUBT_SECONDS);
    }
    expected.memory = expect_memory_for(count >= ENOUGH_TO_DROP_LARGEST ? second : largest);
    expected.alike = most_cores <= 1.5 * fewest_cores + 0.1;
    if (count > 0)
        expected.cores = expected.seconds < SHORTEST_PACKED
                             ? 1
                             : fmax(work / (expected.seconds * count), LEAST_SHARE);
    return expected;
}

/* Short tasks end first, so those that still run may be of another kind. */
static void add_running(struct expectation *expected, const struct experience *experience)
{
    unsigned count = experience->running_count;
    double peak = 0, cores = 0;

    for (unsigned i = 0; i < count; i++) {
        struct cpu_use use = cpu_use_of(&experience->running[i].so_far);

        peak = fmax(peak, experience->running[i].so_far.peak_memory);
        cores += (demand_cores(use) * use.seconds + DOUBT_SECONDS) / (use.seconds + DOUBT_SECONDS);
    }
    if (experience->finished_count < ENOUGH_TO_DROP_LARGEST &&
        expect_memory_for(peak) > expected->memory)
        expected->memory = expect_memory_for(peak);
    if (expected->cores == 0 && count > 0)
        expected->cores = cores / count;
    expected->witnesses += count;
}

static bool has_settled_task(const struct experience *experience, double settles_after)
{
    for (unsigned i = 0; i < experience->running_count; i++) {
        const struct observation *so_far = &experience->running[i].so_far;

        if (so_far->seconds - so_far->wait_seconds > settles_after + so_far->peak_at)
            return true;
    }
    return false;
}

static struct expectation from_others(const struct job *job, uint32_t index)
{
    const struct observation *precedent = precedent_of(job, index);
    const struct experience *own = job->experience;
    struct expectation expected = {0};

    if (precedent) {
        expected = from_finished(precedent, 1);
        expected.evidence = EVIDENCE_PRECEDENT;
        return expected;
    }

    bool knows_itself = own && own->finished_count > 0;
    const struct profile *profile = knows_itself ? NULL : profile_of(job);
    const struct experience *past = profile ? &profile->experience : own;
    if (!past)
        return expected;
    expected = from_finished(past->finished, past->finished_count);
    if (own && past != own && expected.witnesses > 0 &&
        has_settled_task(own, expected.settles_after))
        expected.memory = 0; /* the job's own tasks now say more than its namesakes' */
    add_running(&expected, own ? own : past);
    if (expected.witnesses > 0)
        expected.evidence =
            past == own || (own && past->finished_count == 0) ? EVIDENCE_OWN_JOB : EVIDENCE_PROFILE;
    return expected;
}

/* The memory that an attempt has shown its task to need. That is a little under its peak, since a
 * node's free memory fluctuates. If it had already used all that foreign processes left, it needs
 * more than that until those have had time to end. */
static uint64_t proven_need(const struct job *job, const struct record *record)
{
    const struct node *node = record->node;
    double peak = (double)record->use.peak_memory, memory = (double)node->info->memory;

    if (settle_has_outgrown(&job->tasks, record))
        return settle_larger_than(node);
    if (record->placement.whole_node &&
        job->state->time < record->start + record->seconds + FOREIGN_USE_SECONDS)
        return (uint64_t)fmin(peak / NEARLY_ALL, NEARLY_ALL * memory);
    return (uint64_t)(NEARLY_ALL * fmin(peak, memory));
}

static void add_own_attempts(struct expectation *expected, const struct job *job, uint32_t index)
{
    const struct tasks *tasks = &job->tasks;
    const struct record *last = tasks_record(tasks, tasks_at(tasks, index)->last_record);
    uint32_t times_gave_way = tasks_count_outcomes(tasks, index, TASK_GAVE_WAY);
    double more = times_gave_way > 1 ? LATER_MORE_ROOM : FIRST_MORE_ROOM;

    expected->moved = last && last->outcome == TASK_MOVED;
    if (expected->moved)
        expected->cores = fmax(expected->cores, 1);
    for (const struct record *record = last; record;
         record = tasks_record(tasks, record->previous)) {
        double peak = (double)record->use.peak_memory;
        uint64_t memory = expect_memory_for(peak);

        if (record->outcome == TASK_GAVE_WAY && record->node) {
            uint64_t need = proven_need(job, record);

            expected->least_memory = need > expected->least_memory ? need : expected->least_memory;
            memory = (uint64_t)(more * fmax(peak, record->placement.memory));
        }
        if (memory > expected->memory) {
            expected->memory = memory;
            expected->settles_after = 0;
            expected->evidence = EVIDENCE_EARLIER_ATTEMPT;
        }
    }
}

/* An estimate must not keep a task from ever starting. */
static uint64_t within_largest_node(const struct job *job, uint64_t memory)
{
    uint64_t largest = 0;

    for (const struct node *node = job->state->nodes.by_name; node && largest < memory;
         node = node->hh.next)
        if (node_usable_memory(node) > largest &&
            fit_count_needs(job->needs, node, FIT_ONCE_CLEAR, 0) > 0 &&
            !tally_why_unfit(tallies_find(&job->tallies, node)))
            largest = node_usable_memory(node);
    return largest > 0 && largest < memory ? largest : memory;
}

struct expectation expect_task(const struct job *job, uint32_t index)
{
    /* Ranks and execs cannot be restarted, and must not be kept waiting by an estimate. */
    bool learns_memory = job_is_movable(job) && job->terms.memory == 0;
    struct expectation expected = {0};

    if (index >= job->tasks.count || !(learns_memory || job_is_auto(job)))
        return expected;
    expected = from_others(job, index);
    add_own_attempts(&expected, job, index);
    if (learns_memory)
        expected.memory = within_largest_node(job, expected.memory);
    else
        expected.memory = expected.least_memory = 0;
    return expected;
}

struct expectation expect_next(const struct job *job)
{
    struct job_turns *own = job_turns_if_any(job);

    if (!own)
        return expect_task(job, 0);
    if (own->expected_at != job->state->events || own->expected_of != own->next_task ||
        (own->expected.least_memory > 0 && own->expected_time != job->state->now)) {
        own->expected = expect_task(job, own->next_task);
        own->expected_at = job->state->events;
        own->expected_time = job->state->now;
        own->expected_of = own->next_task;
    }
    return own->expected;
}
