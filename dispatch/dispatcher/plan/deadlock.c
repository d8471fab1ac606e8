#include "dispatcher/plan/deadlock.h"

#include <inttypes.h>
#include <sys/param.h>

#include "dispatcher/plan/loans.h"
#include "dispatcher/plan/queue.h"
#include "dispatcher/state/after.h"
#include "dispatcher/state/settle.h"

static const double CHECK_SECONDS = 1;

struct stall {
    struct attempt *parent;
    struct job *job; /* that it waits for */
};

typedef ARRAY(struct stall) stalls;

/* Whether the task waits for a job that has unmet dependencies. Through those, it may in effect be
 * waiting for any job that others depend on. */
static bool awaits_blocked(const struct state *state, const struct loan *loan)
{
    ARRAY_EACH (borrower, &loan->borrowers) {
        const struct job *job = borrower->waits > 0 ? jobs_find(state, borrower->job) : NULL;

        if (job && job->phase == PHASE_BLOCKED)
            return true;
    }
    return false;
}

static void add_stalls(struct state *state, const struct loan *loan, stalls *found)
{
    struct attempt *parent = attempts_find(state, loan->parent);
    bool through_others = awaits_blocked(state, loan);

    ARRAY_EACH (borrower, &loan->borrowers) {
        struct job *job = parent && (borrower->waits > 0 || through_others)
                              ? jobs_find(state, borrower->job)
                              : NULL;

        if (job && (borrower->waits > 0 || after_has_dependents(job)) &&
            !(job->terms.flags & JOB_STEP) && !job->attempts && queue_only_lacks_a_place(job) &&
            (job->needs->exclusive || !loans_could_hold(job, parent)))
            state_check(state, array_push(found, (struct stall){parent, job}) == 0);
    }
}

/* Marks the task, and those that wait for its job in turn. Returns the slots that they hold. */
static double mark(const struct plan *plan, struct attempt *parent)
{
    double slots = 0;

    while (parent && parent->plan.stalled_in != plan->stall_marks) {
        const struct job_turns *own = job_turns_if_any(parent->job);

        for (struct attempt *each = parent->job->attempts; each; each = each->job_next) {
            if (loans_lends_for(each, parent)) {
                each->plan.stalled_in = plan->stall_marks;
                slots += each->share;
            }
        }
        parent->plan.stalled_in = plan->stall_marks;
        parent = own ? attempts_find(plan->state, own->loan) : NULL;
    }
    return slots;
}

static unsigned count_beside_marked(const struct plan *plan, const struct job *job,
                                    const struct node *node)
{
    unsigned most = fit_count(job, node, FIT_EVER, NULL);

    if (most == 0)
        return 0;

    struct room room = room_on(node, job->needs, FIT_EVER);
    for (const struct attempt *each = node->attempts; each; each = each->next) {
        if (each->plan.stalled_in != plan->stall_marks)
            continue;
        if (job->needs->exclusive)
            return 0;
        room_add(&room, job->needs, each->job->needs,
                 (struct amount){.slots = each->share, .memory = each->memory}, -1);
    }
    return MIN(
        most, room_count(&room, job->needs,
                         (struct amount){.slots = job->needs->slots, .memory = job->terms.memory}));
}

/* `held` is the slots that its user's marked tasks hold. A job that fits nowhere even on an empty
 * cluster is not deadlocked. */
static bool is_kept_out(const struct plan *plan, const struct job *job, double held)
{
    uint64_t lacking = job->terms.kind == JOB_GANG ? job->tasks.count : 1;

    if (held + (double)fit_slots_at_once(job) > (double)user_caps(job->state, job->user).slots)
        return true;
    for (const struct node *node = plan->state->nodes.by_name; node && lacking > 0;
         node = node->hh.next)
        lacking -= MIN(lacking, count_beside_marked(plan, job, node));
    return lacking > 0 && fit_any_node(job, FIT_EVER, NULL);
}

/* Drops the stalls whose job will start in the end, since the tasks that wait for it will then end
 * too. */
static bool drop_passing(struct plan *plan, stalls *found)
{
    size_t kept = 0, before = found->count;

    plan->stall_marks++;
    ARRAY_EACH (stall, found)
        stall->job->user->plan->stalled_slots = 0;
    ARRAY_EACH (stall, found)
        stall->job->user->plan->stalled_slots += mark(plan, stall->parent);
    ARRAY_EACH (stall, found)
        if (is_kept_out(plan, stall->job, stall->job->user->plan->stalled_slots))
            found->items[kept++] = *stall;
    found->count = kept;
    return kept < before;
}

void deadlocks_sweep(struct plan *plan)
{
    const struct stall *newest = NULL;
    stalls found = {0};

    if (!plan->loans || plan->state->recovering || plan->state->now < plan->deadlocks_at)
        return;
    plan->deadlocks_at = plan->state->now + CHECK_SECONDS;
    for (const struct loan *loan = plan->loans; loan; loan = loan->hh.next)
        if (loan->waits > 0)
            add_stalls(plan->state, loan, &found);
    while (drop_passing(plan, &found))
        ;

    /* Refuse one job at a time: once its parent ends, the others may be able to start. */
    ARRAY_EACH (stall, &found)
        newest = !newest || stall->job->id > newest->job->id ? stall : newest;
    if (newest)
        settle_stop(newest->job, JOB_UNRUNNABLE, false,
                    "job %" PRIu64 " waits for it, and it needs room that waiting tasks hold; "
                    "`vagus submit -n` reserves slots for a script and all that it starts",
                    newest->parent->job->id);
    array_release(&found);
}
