#include "dispatcher/plan/order.h"

#include <math.h>
#include <string.h>

#include "dispatcher/plan/queue.h"

/* The use of a claiming job's user is halved each time the job has waited this long. */
static const double CLAIM_HALF_LIFE = 600;

static double slots_used_by(struct user_plan *plan)
{
    const struct user *user = plan->user;

    if (plan->recent_at != user->state->now) {
        plan->recent_at = user->state->now;
        plan->recent = user_recent(user);
    }
    return (double)user->slots + plan->recent;
}

static bool tie_goes_to(const struct user_plan *a, const struct user_plan *b)
{
    return a->turn != b->turn ? a->turn < b->turn : strcmp(a->user->name, b->user->name) < 0;
}

bool order_user_precedes(struct user_plan *a, struct user_plan *b)
{
    return slots_used_by(a) != slots_used_by(b) ? slots_used_by(a) < slots_used_by(b)
                                                : tie_goes_to(a, b);
}

bool order_job_precedes(const struct job *a, const struct job *b)
{
    const struct job_turns *of_a = job_turns_if_any(a), *of_b = job_turns_if_any(b);
    uint64_t a_behind = of_a ? of_a->behind_job : a->id, b_behind = of_b ? of_b->behind_job : b->id;

    if (a->terms.priority != b->terms.priority)
        return a->terms.priority > b->terms.priority;
    if (a->slots != b->slots)
        return a->slots < b->slots;
    if (a_behind != b_behind)
        return a_behind < b_behind;
    return (of_a ? of_a->turn : 0) < (of_b ? of_b->turn : 0);
}

static double use_behind(const struct job *job)
{
    const struct job_turns *own = job_turns_if_any(job);
    double use = slots_used_by(job->user->plan);

    return own && !isnan(own->claiming_since)
               ? use * exp2((own->claiming_since - job->state->now) / CLAIM_HALF_LIFE)
               : use;
}

bool order_precedes(const struct job *a, const struct job *b)
{
    if (!a->plan)
        return false;
    if (a->user == b->user)
        return order_job_precedes(a, b);

    double a_use = use_behind(a), b_use = use_behind(b);
    return a_use != b_use ? a_use < b_use : tie_goes_to(a->user->plan, b->user->plan);
}

void order_take_turn(struct plan *plan, struct job_turns *own)
{
    if (own->job->plan->queue)
        queue_note_served(own->job->plan->queue);
    own->behind_job = plan->state->jobs.last_id;
    own->turn = own->job->user->plan->turn = ++plan->turns;
}

void order_end_turn(const struct plan *plan, struct job_turns *own)
{
    own->behind_job = plan->state->jobs.last_id;
}
