/* The end of a job, where a slow node can hold up everything: leaving it idle, and overtaking it.
 *
 * Spans are in task lengths (length.work), so the rules hold before any task has ended. */
#include <math.h>

#include "policy/state.h"

/* A decision looks at no more runs than this, however many there are. */
enum { SAMPLE = 128 };

/* Waiting must promise to take at most this part of the time, since forecasts err. */
static const double WAITING_MARGIN = 0.85;

/* A second copy wastes a slot, so it must promise more. */
static const double COPYING_MARGIN = 0.7;

/* For less than this, neither is worth a timer. */
static const double SHORTEST_SECONDS = 0.01;

/* Tasks that the run has left. */
static double work_left(const struct policy *policy, const struct policy_run *run, double pace,
                        double now)
{
    if (policy->length.samples == 0)
        return run->tasks;

    /* Load may have come or gone at any time since the start. */
    const struct node *node = &policy->nodes[run->node];
    double first_pace = node->state.speed / length_stretch(&policy->length, run->cpu_share);
    double done = (now - run->started) * (pace + first_pace) / 2 / policy->length.work;

    return run->tasks * length_remaining(&policy->length, done / run->tasks);
}

/* How many waiting tasks the run's slot would finish within `span`, after the run itself. */
static double tasks_within(const struct policy *policy, const struct policy_run *run, double span,
                           double now)
{
    const struct node *node = &policy->nodes[run->node];

    if (node->weight == 0)
        return 0;

    double pace = node_pace(policy, node, 0);
    double slots_per_run = fmin(1, node->state.slots / (policy->settings.cpus * node->running));
    return slots_per_run * fmax(0, floor(span * pace - work_left(policy, run, pace, now)));
}

bool tail_should_wait(const struct policy *policy, const struct policy_demand *demand, size_t node,
                      double *ask_again)
{
    double batch = fmin(fmax(demand->batch, 1), demand->left);
    double span = WAITING_MARGIN * batch / node_pace(policy, &policy->nodes[node], 1);
    double seconds = span * policy->length.work;

    if (demand->more_to_come || policy->run_count == 0 || span * policy->pull < demand->left)
        return false;
    if (policy->length.samples > 0 && seconds < SHORTEST_SECONDS)
        return false;

    size_t looked = policy->run_count < SAMPLE ? policy->run_count : SAMPLE;
    double finished = 0;
    for (size_t i = 0; i < looked; i++) {
        /* A prime stride, since an even one could keep step with the slots of a node. */
        const struct policy_run *run =
            policy->runs[looked < policy->run_count ? i * 2654435761U % policy->run_count : i];

        if (!demand->avoiding || run->node != demand->avoid)
            finished += tasks_within(policy, run, span, demand->now);
    }
    if (finished * policy->run_count / looked < demand->left)
        return false;

    /* With no length to go by, only a task's end or a metric can change the answer. */
    if (policy->length.samples > 0)
        *ask_again = demand->now + fmax(seconds / 8, SHORTEST_SECONDS);
    return true;
}

/* How much sooner a copy on `target` would end, in task lengths; 0 if it is not worth making. */
static double gain_of_copy(const struct policy *policy, const struct policy_run *run, size_t target,
                           double now)
{
    if (run->copied || target == RANKING_NONE)
        return 0;

    double pace = node_pace(policy, &policy->nodes[run->node], 0);
    double staying = work_left(policy, run, pace, now) / pace;
    double copying = run->tasks / node_pace(policy, &policy->nodes[target], 1);
    return copying < COPYING_MARGIN * staying ? staying - copying : 0;
}

void *policy_pick_straggler(struct policy *policy, double now, struct policy_pick *pick)
{
    double best_gain = 0;

    *pick = (struct policy_pick){.reason.cause = POLICY_NO_STRAGGLER, .ask_again = INFINITY};
    policy->straggler = NULL;
    if (policy->free.count == 0 || policy->run_count == 0)
        return NULL;

    for (size_t i = 0; i < SAMPLE && i < policy->run_count; i++) {
        struct policy_run *run = policy->runs[policy->straggler_cursor++ % policy->run_count];
        size_t target = ranking_best(&policy->free, run->node);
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
    if (policy->length.samples == 0 || policy->run_count == 0)
        return left == 0 && policy->run_count == 0 ? 0 : -1;

    size_t looked = policy->run_count < SAMPLE ? policy->run_count : SAMPLE;
    double longest = 0, total = 0;
    for (size_t i = 0; i < looked; i++) {
        const struct policy_run *run = policy->runs[i * policy->run_count / looked];
        double pace = node_pace(policy, &policy->nodes[run->node], 0);
        double seconds = work_left(policy, run, pace, now) / pace * policy->length.work;

        longest = fmax(longest, seconds);
        total += seconds;
    }
    return fmax(longest, total / looked + left * policy->length.wall / policy->run_count);
}
