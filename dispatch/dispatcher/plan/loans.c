#include "dispatcher/plan/loans.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/param.h>

#include "control/ranks/protocol.h"
#include "dispatcher/plan/gang.h"
#include "dispatcher/plan/place.h"
#include "dispatcher/plan/queue.h"
#include "dispatcher/state/settle.h"

static bool is_step(const struct job *job)
{
    return job->terms.flags & JOB_STEP;
}

/* ---- Room ---- */

bool loans_lends_for(const struct attempt *attempt, const struct attempt *parent)
{
    return attempt && attempt_holds_room(attempt) &&
           (attempt == parent ||
            (attempt->job == parent->job && parent->job->terms.flags & JOB_ALLOCATION));
}

static struct room room_in(const struct job *job, const struct attempt *parent,
                           const struct node *node, enum fit_horizon horizon)
{
    struct room room = {0};

    for (const struct attempt *each = node->attempts; each; each = each->next) {
        struct amount amount = {.slots = attempt_slots(each), .memory = each->job->terms.memory};

        if (loans_lends_for(each, parent))
            room_add(&room, job->needs, each->job->needs, amount, 1);
        else if (horizon == FIT_NOW && each->borrowed > 0 && attempt_holds_room(each) &&
                 loans_lends_for(attempts_find(job->state, each->lender), parent))
            room_add(&room, job->needs, each->job->needs, amount, -1);
    }
    if (!job_uses_memory_of(job, parent->job))
        room.memory = horizon == FIT_NOW ? room_on(node, job->needs, FIT_NOW).memory
                                         : (int64_t)node->info->memory - room.memory;
    return room;
}

static unsigned count_in(const struct job *job, const struct attempt *parent,
                         const struct node *node, enum fit_horizon horizon)
{
    bool overlaps = job->terms.flags & JOB_OVERLAPS;

    if (!fit_admits_borrower(job, node, horizon))
        return 0;

    struct room room = room_in(job, parent, node, overlaps ? FIT_EVER : horizon);
    unsigned count =
        room_count(&room, job->needs,
                   (struct amount){.slots = job->needs->slots, .memory = job->terms.memory});
    return job->needs->per_node > 0 ? MIN(count, job->needs->per_node) : count;
}

static uint64_t add_offer(const struct job *job, const struct attempt *parent, struct node *node,
                          enum fit_horizon horizon, gang_shares *offers)
{
    struct policy_node view = plan_view_of(node);
    struct gang_share offer = {node, count_in(job, parent, node, horizon), weight_live(&view)};

    if (offers && offer.tasks > 0)
        state_check(job->state, array_push(offers, offer) == 0);
    return offer.tasks;
}

/* The parent's own node comes first. Returns the tasks in all. `offers` may be NULL. */
static uint64_t list_offers(const struct job *job, const struct attempt *parent,
                            enum fit_horizon horizon, gang_shares *offers)
{
    uint64_t tasks = add_offer(job, parent, parent->node, horizon, offers);

    if (parent->job->terms.flags & JOB_ALLOCATION)
        TALLIES_EACH (tally, &parent->job->tallies)
            if (tally->running > 0 && tally->node != parent->node)
                tasks += add_offer(job, parent, tally->node, horizon, offers);
    return tasks;
}

static uint32_t tasks_at_once(const struct job *job)
{
    return job->terms.kind == JOB_GANG ? job->tasks.count : 1;
}

bool loans_could_hold(const struct job *job, const struct attempt *parent)
{
    return list_offers(job, parent, FIT_EVER, NULL) >= tasks_at_once(job);
}

const struct attempt *loans_choose_lender(const struct attempt *parent, const struct node *node)
{
    const struct attempt *best = NULL;

    for (const struct attempt *each = node->attempts; each; each = each->next)
        if (loans_lends_for(each, parent) &&
            (!best || each->lent < best->lent ||
             (each->lent == best->lent && each->index < best->index)))
            best = each;
    return best;
}

/* ---- Lending ---- */

static void lend_to_tasks(struct job *job, const struct attempt *parent, gang_shares *offers)
{
    while (queue_only_lacks_a_place(job)) {
        struct gang_share *best = offers->items;
        uint32_t index = tasks_next_again(&job->tasks);

        ARRAY_EACH (offer, offers)
            best = offer->tasks > best->tasks ? offer : best;
        if (job->terms.flags & JOB_OVERLAPS)
            best = offers->items;
        if (index == TASKS_NONE)
            index = tasks_next_fresh(&job->tasks);
        if (best->tasks-- == 0 || index == TASKS_NONE ||
            !place_at(job, best->node,
                      &(struct assignment){
                          .index = index,
                          .reason = {.weight = (float)best->weight, .cause = POLICY_FASTEST_FREE},
                          .parent = parent}))
            return;
    }
}

static void lend_to_gang(struct job *job, const struct attempt *parent, gang_shares *offers,
                         uint64_t room)
{
    uint64_t ranks = job->tasks.count;

    if (gang_is_unsized(job) && !is_step(job) && gang_room(job, FIT_NOW).in_all > 0)
        return;
    if (gang_is_unsized(job))
        ranks = MIN(list_offers(job, parent, FIT_EVER, NULL), RANKS_MOST_AT_ONCE);
    if (room < ranks)
        return;
    for (size_t i = 0; i < offers->count; i++) {
        offers->items[i].tasks = (unsigned)MIN(offers->items[i].tasks, ranks);
        ranks -= offers->items[i].tasks;
        if (ranks == 0)
            offers->count = i + 1;
    }
    if (gang_nodes_are_ready(job, offers))
        gang_start_shares(job, offers, parent);
}

static void refuse_step(struct job *job, const struct attempt *parent)
{
    uint64_t room = list_offers(job, parent, FIT_EVER, NULL);
    const char *lender = parent->job->terms.flags & JOB_ALLOCATION ? "" : "a task of ";

    if (room > 0)
        settle_stop(job, JOB_UNRUNNABLE, false,
                    "it needs room for %u at once, and %sjob %" PRIu64
                    ", in which it runs, has %" PRIu64,
                    tasks_at_once(job), lender, parent->job->id, room);
    else
        settle_stop(job, JOB_UNRUNNABLE, false,
                    "%sjob %" PRIu64 ", in which it runs, has no node with the slots, memory, "
                    "resources and folder that it asks for",
                    lender, parent->job->id);
}

static void lend(struct loan *loan, struct job *job, const struct attempt *parent)
{
    gang_shares offers = {0};
    uint64_t room = list_offers(job, parent, FIT_NOW, &offers);

    if (offers.count > 0 && job_turns(job)) {
        job->plan->own->loan = loan->parent;
        if (job->terms.kind == JOB_GANG)
            lend_to_gang(job, parent, &offers, room);
        else
            lend_to_tasks(job, parent, &offers);
    }
    if (is_step(job) && room < tasks_at_once(job) && !loans_could_hold(job, parent))
        refuse_step(job, parent);
    array_release(&offers);
}

static void loan_free(struct plan *plan, struct loan *loan)
{
    HASH_DEL(plan->loans, loan); // NOLINT(clang-analyzer-unix.Malloc): it misreads uthash
    array_release(&loan->borrowers);
    free(loan);
}

static void call_in(struct plan *plan, struct loan *loan)
{
    ARRAY_EACH (borrower, &loan->borrowers) {
        struct job *job = jobs_find(plan->state, borrower->job);

        if (job && is_step(job) && !job_has_ended(job) && job->plan->own->loan == loan->parent)
            settle_stop(job, JOB_CANCELLED, true, "cancelled with the job in which it ran");
    }
    loan_free(plan, loan);
}

static bool may_borrow(const struct loan *loan, const struct job *job)
{
    if (is_step(job))
        return job->plan->own->loan == loan->parent;
    return loan->waits > 0 && !job->needs->exclusive;
}

static void serve(struct plan *plan, struct loan *loan)
{
    const struct attempt *parent = attempts_find(plan->state, loan->parent);
    size_t kept = 0;

    if (!parent || !attempt_holds_room(parent)) {
        call_in(plan, loan);
        return;
    }
    if (!loan->has_steps && (loan->waits == 0 || (parent->lent >= attempt_slots(parent) &&
                                                  !(parent->job->terms.flags & JOB_ALLOCATION))))
        return;
    ARRAY_EACH (borrower, &loan->borrowers) {
        struct job *job = jobs_find(plan->state, borrower->job);

        if (borrower->waits > 0 || (job && !job_has_ended(job)))
            loan->borrowers.items[kept++] = *borrower;
        if (job && queue_only_lacks_a_place(job) && may_borrow(loan, job))
            lend(loan, job, parent);
    }
    loan->borrowers.count = kept;
}

static struct loan *find(const struct plan *plan, uint64_t parent)
{
    struct loan *loan = NULL;

    if (parent > 0)
        HASH_FIND(hh, plan->loans, &parent, sizeof parent, loan);
    return loan;
}

void loans_run(struct plan *plan)
{
    if (plan->state->recovering)
        return;
    while (plan->loans_due.count > 0) {
        struct loan *loan = find(plan, plan->loans_due.items[--plan->loans_due.count]);

        if (loan) {
            loan->due = false;
            serve(plan, loan);
        }
    }
}

/* ---- Keeping up ---- */

static void make_due(struct plan *plan, struct loan *loan)
{
    if (loan && !loan->due)
        loan->due = state_check(plan->state, array_push(&plan->loans_due, loan->parent) == 0);
}

static struct loan *find_or_add(struct plan *plan, uint64_t parent)
{
    struct loan *loan = find(plan, parent);

    if (loan || !(loan = state_alloc(plan->state, sizeof *loan)))
        return loan;
    loan->parent = parent;
    HASH_ADD(hh, plan->loans, parent, sizeof parent, loan);
    if (state_check(plan->state, !HASH_ADD_FAILED(loan)))
        return loan;
    free(loan);
    return NULL;
}

void loans_meet_job(struct plan *plan, struct job *job)
{
    struct arena arena = {0};
    const Pb__JobSpec *spec = job->terms.flags & JOB_NESTED ? job_spec(job, &arena) : NULL;
    struct loan *loan = spec ? find_or_add(plan, spec->parent) : NULL;

    if (loan)
        state_check(plan->state,
                    array_push(&loan->borrowers, (struct borrower){.job = job->id}) == 0);
    if (loan && is_step(job) && job_turns(job)) {
        job->plan->own->loan = loan->parent;
        loan->has_steps = true;
    }
    arena_release(&arena);
}

static void hear_awaiting(struct plan *plan, uint64_t parent, const Pb__Awaiting *awaiting)
{
    struct loan *loan = find_or_add(plan, parent);
    struct job *job = jobs_find(plan->state, awaiting->job);
    size_t i = 0;

    while (loan && i < loan->borrowers.count && loan->borrowers.items[i].job != awaiting->job)
        i++;
    if (!loan || !state_check(plan->state, array_extend(&loan->borrowers, i + 1) == 0))
        return;

    struct borrower *borrower = &loan->borrowers.items[i];
    int change = awaiting->begins ? 1 : -(borrower->waits > 0);
    borrower->job = awaiting->job;
    borrower->waits += change;
    loan->waits += change;
    if (awaiting->begins && job && job->plan && !is_step(job) && job_turns(job))
        job->plan->own->loan = parent;
    make_due(plan, loan);
}

void loans_hear(struct plan *plan, const struct change *change)
{
    const struct job_turns *own = change->job ? job_turns_if_any(change->job) : NULL;

    switch (change->event->kind_case) {
    case PB__EVENT__KIND_AWAITING:
        hear_awaiting(plan, change->attempt->id, change->event->awaiting);
        break;
    case PB__EVENT__KIND_FINISHED:
    case PB__EVENT__KIND_RECORD:
    case PB__EVENT__KIND_DROPPED:
        make_due(plan, find(plan, change->event->attempt));
        /* fall through */
    case PB__EVENT__KIND_TASKS:
    case PB__EVENT__KIND_INPUT_CLOSED:
    case PB__EVENT__KIND_PREPARED:
        make_due(plan, find(plan, own ? own->loan : 0));
        break;
    default:
        break;
    }
}

void loans_sweep(struct plan *plan)
{
    for (struct loan *loan = plan->loans; loan; loan = loan->hh.next)
        make_due(plan, loan);
}

const struct job *loans_host_of(const struct job *job)
{
    const struct job_turns *own = is_step(job) ? job_turns_if_any(job) : NULL;
    const struct attempt *parent = own ? attempts_find(job->state, own->loan) : NULL;

    return parent ? parent->job : NULL;
}

void loans_release(struct plan *plan)
{
    struct loan *loan, *following;

    HASH_ITER (hh, plan->loans, loan, following)
        loan_free(plan, loan);
    array_release(&plan->loans_due);
}
