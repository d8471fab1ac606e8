/* The end of a job, where a slow node can hold up everything: leaving it idle, and overtaking it.
 *
 * Spans are in task lengths (length.work), so the rules hold before any task has ended. */
#include <math.h>

#include "policy/state.h"

/* A decision looks at no more runs than this, however many there are. */
enum { SAMPLE = 128 };

/* An estimate from a sample must clear its threshold by this many standard errors. */
static const double SURE = 2;

/* Waiting must promise to take at most this part of the time, since forecasts err. */
static const double WAITING_MARGIN = 0.95;

/* A second copy wastes a slot, so it must promise more. */
static const double COPYING_MARGIN = 0.7;

/* Neither waiting nor copying is worth a timer if it gains less time than this. */
static const double SHORTEST_SECONDS = 0.01;

/* Stepping by the golden ratio covers the runs evenly, and cannot fall into step with the number of
 * slots on a node. */
static const struct policy_run *sample_run(const struct policy *policy, size_t turn)
{
    uint64_t fraction = (uint32_t)(turn * 2654435769U);

    return policy->runs
        .items[policy->runs.count > SAMPLE ? fraction * policy->runs.count >> 32 : turn];
}

/* Tasks that the run has left. */
static double work_left(const struct policy *policy, const struct policy_run *run, double pace,
                        double now)
{
    if (policy->length.samples == 0)
        return run->tasks;

    /* Load may have come or gone at any time since the start. */
    const struct node *node = &policy->set->nodes.items[run->node];
    double first_pace = node->state.speed / length_stretch(&policy->length, run->cpu_share);
    double done = (now - run->started) * (pace + first_pace) / 2 / policy->length.work;

    return run->tasks * length_remaining(&policy->length, done / run->tasks);
}

/* The alternative to waiting: starting a long task on the best free slot now. */
struct offer {
    double work; /* in task lengths */
    double pace;
    double span;
};

static struct offer make_offer(const struct policy *policy, const struct policy_demand *demand,
                               size_t index)
{
    /* Leave a node idle only for load that is likely to outlast the task. */
    struct node node = policy->set->nodes.items[index];
    node.state.foreign_runnable -= node.state.foreign_new;

    /* A job ends with its unluckiest task, so the more lengths vary, the more a slow slot risks. */
    double batch = fmin(fmax(demand->batch, 1), demand->left);
    double deviations = policy->length.pairs > 0 ? 1 : 0.5; /* a mere guess counts half */
    double work = batch * exp(deviations * sqrt(length_variance(&policy->length) / batch));
    double pace = node_pace(policy, &node, 1);

    return (struct offer){work, pace, WAITING_MARGIN * work / pace};
}

/* How many waiting tasks the run's slot would start early enough to finish before the offer
 * does. */
static double tasks_in_time(const struct policy *policy, const struct policy_run *run,
                            struct offer offer, double now)
{
    const struct node *node = &policy->set->nodes.items[run->node];

    if (node->weight == 0)
        return 0;

    double pace = node_pace(policy, node, 0);
    double slots_per_run = fmin(1, node->state.slots / (policy->settings.cpus * node->running));
    double spare = offer.span * pace - offer.work - work_left(policy, run, pace, now);
    return spare < 0 ? 0 : slots_per_run * run->tasks * (1 + floor(spare / run->tasks));
}

/* The same for all busy slots. An estimate from a sample is moved by `errors` standard errors. */
static double all_tasks_in_time(const struct policy *policy, const struct policy_demand *demand,
                                struct offer offer, double errors)
{
    bool sampling = policy->runs.count > SAMPLE;
    size_t looked = sampling ? SAMPLE : policy->runs.count;
    double sum = 0, squares = 0;

    for (size_t i = 0; i < looked; i++) {
        const struct policy_run *run = sample_run(policy, i);

        if (demand->avoiding && run->node == demand->avoid)
            continue;

        double tasks = tasks_in_time(policy, run, offer, demand->now);
        sum += tasks;
        squares += tasks * tasks;
    }
    if (!sampling)
        return sum;

    double error = sqrt(fmax(squares - sum * sum / SAMPLE, 0));
    return (sum + errors * error) * policy->runs.count / SAMPLE;
}

bool tail_should_wait(struct policy *policy, const struct policy_demand *demand, size_t node,
                      double *ask_again)
{
    if (demand->more_to_come || policy->runs.count == 0)
        return false;

    struct offer offer = make_offer(policy, demand, node);
    double seconds = offer.span * policy->length.work;
    bool timed = policy->length.samples > 0;

    if (offer.span * policy->set->total_rate < demand->left ||
        (timed && seconds < SHORTEST_SECONDS))
        return false;

    /* Starting a task cannot be undone. So a decision to wait that rests on a sample is not sampled
     * again at every call, and only clear evidence overturns it. */
    struct sparing *sparing = &policy->sparing;
    bool spared = policy->runs.count > SAMPLE && demand->left <= sparing->left &&
                  offer.pace <= sparing->pace / WAITING_MARGIN;
    if (spared && demand->now < sparing->until) {
        *ask_again = sparing->until;
        return true;
    }
    if (all_tasks_in_time(policy, demand, offer, spared ? SURE : -SURE) < demand->left)
        return false;

    /* With no length to go by, only a task's end or a metric can change the answer. */
    if (timed)
        *ask_again = demand->now + fmax(seconds / 8, SHORTEST_SECONDS);
    *sparing = (struct sparing){offer.pace, demand->left, timed ? *ask_again : demand->now};
    return true;
}

/* How much sooner a copy on `target` would end, in task lengths; 0 if it is not worth making. */
static double gain_of_copy(const struct policy *policy, const struct policy_run *run, size_t target,
                           double now)
{
    if (run->copied || target == RANKING_NONE)
        return 0;

    double pace = node_pace(policy, &policy->set->nodes.items[run->node], 0);
    double staying = work_left(policy, run, pace, now) / pace;
    double copying = run->tasks / node_pace(policy, &policy->set->nodes.items[target], 1);
    return copying < COPYING_MARGIN * staying ? staying - copying : 0;
}

void *policy_pick_straggler(struct policy *policy, double now, struct policy_pick *pick)
{
    double best_gain = 0;

    *pick = (struct policy_pick){.reason.cause = POLICY_NO_STRAGGLER, .ask_again = INFINITY};
    policy->straggler = NULL;
    if (policy->set->free.count == 0 || policy->runs.count == 0)
        return NULL;

    for (size_t i = 0; i < SAMPLE && i < policy->runs.count; i++) {
        struct policy_run *run =
            policy->runs.items[policy->straggler_cursor++ % policy->runs.count];
        size_t target = node_best(policy, &policy->set->free, run->node);
        double gain = gain_of_copy(policy, run, target, now);

        if (gain > best_gain) {
            best_gain = gain;
            policy->straggler = run;
            pick->node = target;
        }
    }
    if (!policy->straggler) {
        if (policy->length.samples > 0)
            pick->ask_again = now + fmax(policy->length.work / 4, 5 * SHORTEST_SECONDS);
        return NULL;
    }
    pick->tasks = policy->straggler->tasks;
    pick->reason = node_reason(policy, pick->node, POLICY_SECOND_COPY);
    return policy->straggler->task;
}

double policy_time_left(const struct policy *policy, size_t left, double now)
{
    if (policy->length.samples == 0 || policy->runs.count == 0)
        return left == 0 && policy->runs.count == 0 ? 0 : -1;

    size_t looked = policy->runs.count < SAMPLE ? policy->runs.count : SAMPLE;
    double longest = 0, total = 0;
    for (size_t i = 0; i < looked; i++) {
        const struct policy_run *run = sample_run(policy, i);
        double pace = node_pace(policy, &policy->set->nodes.items[run->node], 0);
        double seconds = work_left(policy, run, pace, now) / pace * policy->length.work;

        longest = fmax(longest, seconds);
        total += seconds;
    }
    return fmax(longest, total / looked + left * policy->length.wall / policy->runs.count);
}
