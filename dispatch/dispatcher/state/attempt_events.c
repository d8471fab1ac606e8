#include <math.h>
#include <string.h>
#include <utlist.h>

#include "control/control.h"
#include "dispatcher/state/after.h"
#include "dispatcher/state/apply.h"
#include "dispatcher/state/experience.h"

/* Of a job's successes. As many again are kept of its other attempts. */
enum { MOST_CURVES = 1000 };

/* `sign` is 1 to take the attempt's share and memory, and -1 to give them back. */
static void hold_amounts(struct attempt *attempt, int sign)
{
    struct node *node = attempt->node;
    double slots = sign * attempt->share;

    node->used_slots += slots;
    node->resized_tasks += sign * (attempt->share != attempt->slots);
    node->state->nodes.resized_tasks += sign * (attempt->share != attempt->slots);
    node->reserved_memory += sign * (int64_t)attempt->memory;
    attempt->job->slots += slots;
    if (attempt->stage != ATTEMPT_SENT_AHEAD)
        user_add_slots(attempt->job->user, slots);
}

/* An index has two holders for a while if the journal has lost the end of the first. */
static void give_back_resources(const struct attempt *attempt)
{
    struct node *node = attempt->node;

    if (attempt->variables_size == 0 || node->resources.count == 0)
        return;
    resources_mark(&node->resources, attempt_variables(attempt), false);
    for (const struct attempt *other = node->attempts; other; other = other->next)
        if (other != attempt && attempt_holds_room(other))
            resources_mark(&node->resources, attempt_variables(other), true);
}

/* `sign` is 1 to take all the attempt's room on its node, and -1 to give it back. */
static void hold_room(struct attempt *attempt, int sign)
{
    struct node *node = attempt->node;
    struct job *job = attempt->job;

    hold_amounts(attempt, sign);
    node->tasks += sign * (attempt->slots > 0);
    node->exclusive_tasks += sign * (attempt->slots > 0 && job->needs->exclusive);
    node->suspects += sign * attempt->suspect;
    if (sign > 0)
        resources_mark(&node->resources, attempt_variables(attempt), true);
    else
        give_back_resources(attempt);
    tally_add_running(&job->tallies, attempt->tally, sign);
    if (attempt->user_tally)
        tally_add_running(&job->user->tallies, attempt->user_tally, sign);
    experience_note_room(attempt, sign);
    node_changed(node);
}

static void set_lender(struct attempt *attempt, struct attempt *lender)
{
    struct attempt *former = attempts_find(attempt->job->state, attempt->lender);

    if (former)
        former->lent -= attempt->borrowed;
    if (lender)
        lender->lent += attempt->borrowed;
    attempt->lender = lender ? lender->id : 0;
}

/* A borrower that outlives its lender takes over its part of the slots. */
static void end_loans(struct attempt *attempt)
{
    struct attempt *lender = attempts_find(attempt->job->state, attempt->lender);

    set_lender(attempt, NULL);
    for (struct attempt *each = attempt->node->attempts; each && attempt->lent > 0;
         each = each->next) {
        if (each->lender != attempt->id)
            continue;
        set_lender(each, lender);
        if (lender)
            continue;
        hold_room(each, -1);
        each->share = each->slots = each->borrowed;
        each->memory = each->job->terms.memory;
        each->borrowed = 0;
        hold_room(each, 1);
    }
}

static void enter_stage(struct attempt *attempt, enum attempt_stage stage)
{
    bool was_ahead = attempt->stage == ATTEMPT_SENT_AHEAD;

    attempt->job->sent_ahead -= was_ahead;
    if (stage == ATTEMPT_COLLECTING && attempt_holds_room(attempt)) {
        hold_room(attempt, -1);
        end_loans(attempt);
    } else if (was_ahead) {
        user_add_slots(attempt->job->user, attempt->share);
    }
    attempt->stage = stage;
}

/* Unless its task is done or has another copy, that goes back to the queue. The attempt keeps its
 * last stage, for subscribers to see. */
static void unlist(struct attempt *attempt)
{
    struct job *job = attempt->job;
    enum attempt_stage last = attempt->stage;

    enter_stage(attempt, ATTEMPT_COLLECTING);
    attempt->stage = last;
    if (!job_is_live(job))
        job_count_bytes(job, 0, -(int64_t)(attempt->received[0] + attempt->received[1]));
    job->unaborted -= !attempt->aborted;
    tasks_drop_copy(&job->tasks, attempt->index);
    DL_DELETE(attempt->node->attempts, attempt);
    DL_DELETE2(job->attempts, attempt, job_prev, job_next);
    HASH_DEL(job->state->attempts, attempt);
    if (!job->attempts)
        DL_DELETE(job->state->jobs.busy, job);
}

static bool is_one_task(const struct job *job)
{
    return job->tasks.count == 1 && job_is_movable(job);
}

static void borrow(struct attempt *attempt, struct attempt *lender)
{
    if (!lender || lender->node != attempt->node || !attempt_holds_room(lender))
        return;
    attempt->borrowed = attempt->slots;
    attempt->share = attempt->slots = 0;
    attempt->memory =
        job_uses_memory_of(attempt->job, lender->job) ? 0 : attempt->job->terms.memory;
    set_lender(attempt, lender);
}

static struct attempt *create(const struct change *change)
{
    const Pb__Assigned *assigned = change->event->assigned;
    struct string_list variables = message_strings(assigned->variables);
    struct job *job = change->job;
    struct attempt *attempt = malloc(sizeof *attempt + variables.size);

    if (!attempt)
        return NULL;
    *attempt = (struct attempt){
        .id = change->event->attempt,
        .job = job,
        .node = change->node,
        .tally = tallies_find_or_add(&job->tallies, change->node),
        .user_tally =
            is_one_task(job) ? tallies_find_or_add(&job->user->tallies, change->node) : NULL,
        .index = assigned->index,
        .slots = assigned->slots > 0 ? job->needs->slots : 0,
        .placement = placement_of(assigned->placement),
        .stage = assigned->ahead ? ATTEMPT_SENT_AHEAD : ATTEMPT_SENT,
        .suspect = tasks_at(&job->tasks, assigned->index)->deaths >= SUSPECT_DEATHS,
        .start = change->event->time,
        .since = job->state->now,
        .first_extent = job->tasks.extents.count,
        .variables_size = variables.size};
    if (attempt->slots > 0) {
        attempt->share = attempt->placement.share > 0 ? attempt->placement.share : attempt->slots;
        /* One that is adopted after a restart has no placement. */
        if (job->needs->exclusive && job_is_movable(job))
            attempt->share = fmax(attempt->share, change->node->info->slots);
        attempt->memory =
            job->terms.memory ? job->terms.memory : (uint64_t)attempt->placement.memory;
    }
    if (variables.size > 0)
        memcpy(attempt->variables, variables.bytes, variables.size);
    if (attempt->tally)
        HASH_ADD(hh, job->state->attempts, id, sizeof attempt->id, attempt);
    if (!HASH_ADD_FAILED(attempt))
        return attempt;
    free(attempt);
    return NULL;
}

bool apply_assigned(struct state *state, struct change *change)
{
    uint32_t index = change->event->assigned->index;
    uint64_t id = change->event->attempt;
    struct job *job = change->job;

    if (id == 0 || attempts_find(state, id) || job_has_ended(job) || index >= job->tasks.count ||
        tasks_at(&job->tasks, index)->done || tasks_at(&job->tasks, index)->copies >= MOST_COPIES ||
        tasks_has_record(&job->tasks, index, id))
        return false;

    struct attempt *attempt = change->attempt = create(change);
    if (!state_check(state, attempt))
        return false;
    borrow(attempt, attempts_find(state, change->event->assigned->lender));
    if (!job->attempts)
        DL_APPEND(state->jobs.busy, job);
    DL_APPEND(attempt->node->attempts, attempt);
    DL_APPEND2(job->attempts, attempt, job_prev, job_next);
    job->sent_ahead += attempt->stage == ATTEMPT_SENT_AHEAD;
    job->unaborted++;
    job->moving = false;
    tasks_add_copy(&job->tasks, index);
    hold_room(attempt, 1);
    job_note_start(job, attempt->start);
    return true;
}

bool apply_started(struct state *state, struct change *change)
{
    const Pb__Started *started = change->event->started;
    struct attempt *attempt = change->attempt;

    if (!wire_started_is_sound(started))
        return false;
    if (attempt->stage < ATTEMPT_RUNNING)
        enter_stage(attempt, ATTEMPT_RUNNING);
    attempt->unconfirmed = false;
    attempt->pid = started->pid;
    attempt->start = change->event->time - started->age;
    attempt->since = state->now - started->age;
    return true;
}

/* The history has no attempts, so there the event names the task and the node itself. */
bool apply_spooled(struct state *state, struct change *change)
{
    const Pb__Spooled *spooled = change->event->spooled;
    struct attempt *attempt = change->attempt;
    struct job *job = change->job;
    struct extent extent = {.attempt = change->event->attempt,
                            .node = change->node,
                            .offset = spooled->offset,
                            .place = spooled->place,
                            .size = spooled->size,
                            .index = attempt ? attempt->index : spooled->index,
                            .stream = (uint8_t)spooled->stream};

    if (!change->node || job_has_ended(job) || spooled->stream > STREAM_ERRORS ||
        extent.index >= job->tasks.count ||
        (attempt && (attempt->output_failure || extent.offset != attempt->received[extent.stream])))
        return false;
    if (job_is_live(job) && !state_check(state, array_push(&job->tasks.extents, extent) == 0))
        return false;
    if (attempt)
        attempt->received[extent.stream] += extent.size;
    job_extend_spool(job, extent.place, extent.size);
    job_count_bytes(job, 0, extent.size);
    return true;
}

bool apply_output_discarded(struct state *state UNUSED, struct change *change)
{
    const Pb__OutputDiscarded *discarded = change->event->output_discarded;
    struct attempt *attempt = change->attempt;
    struct job *job = change->job;

    if (attempt->output_failure || discarded->error == 0)
        return false;
    attempt->output_failure = discarded->error;
    if (!discarded->whole)
        return true;
    for (size_t i = attempt->first_extent; i < job->tasks.extents.count; i++)
        job->tasks.extents.items[i].discarded |= job->tasks.extents.items[i].attempt == attempt->id;
    job_count_bytes(job, 0, -(int64_t)(attempt->received[0] + attempt->received[1]));
    attempt->received[0] = attempt->received[1] = 0;
    return true;
}

bool apply_signal(struct state *state UNUSED, struct change *change)
{
    return change->attempt->stage == ATTEMPT_RUNNING && node_is_connected(change->node) &&
           !attempt_only_holds(change->attempt);
}

bool apply_abort(struct state *state UNUSED, struct change *change)
{
    bool is_news = !change->attempt->aborted;

    change->attempt->aborted = true;
    change->job->unaborted -= is_news;
    return is_news;
}

bool apply_evict(struct state *state, struct change *change)
{
    struct attempt *attempt = change->attempt;

    if (attempt->evicted || attempt->aborted || !attempt_holds_room(attempt))
        return false;
    attempt->evicted = true;
    attempt->move_cause = (uint8_t)change->event->evict->cause;
    change->job->moving = change->job->terms.kind == JOB_GANG;
    if (change->event->evict->starved)
        attempt->tally->starved_at = state->now;
    return true;
}

static void take_use(struct attempt *attempt, const Pb__Use *use, double seconds)
{
    struct curve *curve = curve_create(use);

    attempt->seconds = seconds;
    attempt->use = use_of(use);
    if (curve) {
        free(attempt->curve);
        attempt->curve = curve;
    }
}

bool apply_running(struct state *state UNUSED, struct change *change)
{
    const Pb__Running *running = change->event->running;
    struct attempt *attempt = change->attempt;
    struct use before = attempt->use;

    if (attempt->stage != ATTEMPT_RUNNING || !wire_running_is_sound(running) ||
        running->seconds < attempt->seconds)
        return false;

    /* Time stands still for one that is paused. */
    attempt->now.span = (float)(running->seconds - attempt->seconds);

    double span = attempt->now.span > 0 ? attempt->now.span : INFINITY;
    take_use(attempt, running->use, running->seconds);
    attempt->now.memory = running->memory;
    attempt->now.gpu_use = running->gpu_use;
    attempt->now.gpu_memory = running->gpu_memory;
    attempt->now.cpu = (float)fmax((attempt->use.cpu_seconds - before.cpu_seconds) / span, 0);
    attempt->now.wait = (float)fmax((attempt->use.wait_seconds - before.wait_seconds) / span, 0);
    experience_note_running(attempt);
    return true;
}

bool apply_resized(struct state *state UNUSED, struct change *change)
{
    const Pb__Resized *resized = change->event->resized;
    struct attempt *attempt = change->attempt;

    if (attempt->stage != ATTEMPT_RUNNING || attempt->slots == 0 || !(resized->share > 0) ||
        resized->memory >> 60)
        return false;
    hold_amounts(attempt, -1);
    attempt->share = share_of(resized->share);
    attempt->memory = resized->memory;
    hold_amounts(attempt, 1);
    node_changed(change->node);
    return true;
}

bool apply_finished(struct state *state UNUSED, struct change *change)
{
    const Pb__Finished *finished = change->event->finished;
    struct attempt *attempt = change->attempt;

    if (attempt->stage == ATTEMPT_COLLECTING || !wire_finished_is_sound(finished))
        return false;
    enter_stage(attempt, ATTEMPT_COLLECTING);
    attempt->outcome = finished->outcome;
    attempt->code = finished->code;
    attempt->delivery = finished->returns_files ? DELIVERY_DUE : DELIVERY_NONE;
    take_use(attempt, finished->use, finished->seconds);
    attempt->sizes[STREAM_OUTPUT] = finished->output_size;
    attempt->sizes[STREAM_ERRORS] = finished->errors_size;
    attempt->place = change->job->spool_size;
    change->job->spool_size += finished->output_size + finished->errors_size;
    return true;
}

bool apply_awaiting(struct state *state UNUSED, struct change *change)
{
    return attempt_holds_room(change->attempt);
}

bool apply_deliver(struct state *state UNUSED, struct change *change)
{
    if (change->attempt->delivery != DELIVERY_DUE)
        return false;
    change->attempt->delivery = DELIVERY_ORDERED;
    return true;
}

bool apply_delivered(struct state *state UNUSED, struct change *change)
{
    struct attempt *attempt = change->attempt;

    if (attempt->delivery != DELIVERY_ORDERED)
        return false;
    attempt->delivery = DELIVERY_DONE;
    if (!attempt->output_failure)
        attempt->output_failure = change->event->delivered->error;
    return true;
}

bool apply_rank_ended(struct state *state UNUSED, struct change *change)
{
    struct attempt *attempt = change->attempt;
    struct rank_end end = rank_end_of(change->event->rank_ended);

    for (const struct attempt *other = attempt->job->attempts; other; other = other->job_next)
        end.follows |= other->rank.known && other->rank.outcome != TASK_ABORTED &&
                       !task_succeeded(other->rank.outcome, other->rank.code);
    attempt->rank = end;
    return end.known;
}

static void tally_record(const struct change *change)
{
    struct job *job = change->job;
    struct tally *tally = tallies_find_or_add(&job->tallies, change->node);

    if (tally) {
        tally_add_end(&job->tallies, tally, change->event->record);
        tally_add_task(tally, &job->tasks.records.items[job->tasks.records.count - 1]);
    }
    if (change->attempt && change->attempt->user_tally)
        tally_add_end(&job->user->tallies, change->attempt->user_tally, change->event->record);
    job_note_start(job, change->event->record->start);
}

bool apply_record(struct state *state, struct change *change)
{
    const Pb__Record *event = change->event->record;
    const struct attempt *attempt = change->attempt;
    struct job *job = change->job;
    uint64_t size = event->output_size + event->errors_size;
    struct record record = record_of(change->event);

    if (job_has_ended(job) || record.index >= job->tasks.count || event->kind > RECORD_VOID ||
        !wire_use_is_sound(event->use) || (attempt && attempt->index != record.index) ||
        tasks_has_record(&job->tasks, record.index, record.attempt))
        return false;
    /* If the journal has lost some of its live output, the worker still has all of it. */
    if (job_is_live(job) && size != (attempt ? attempt->received[0] + attempt->received[1] : 0))
        return false;

    record.node = change->node;
    if (record.share == 0 && record.node && !event->without_slot &&
        job->terms.kind != JOB_EVERYWHERE)
        record.share = (float)job->needs->slots;
    if (!job_is_live(job)) {
        record.place = event->place;
        record.sizes[STREAM_OUTPUT] = event->output_size;
        record.sizes[STREAM_ERRORS] = event->errors_size;
        job_extend_spool(job, record.place, size);
        job_count_bytes(job, 0, (int64_t)size);
    }
    if (job->tasks.curves < (record_has_succeeded(&record) ? 1 : 2) * MOST_CURVES)
        record.curve = curve_create(event->use);
    if (!state_check(state, tasks_add_record(&job->tasks, &record) == 0)) {
        free(record.curve);
        return false;
    }
    if (attempt && attempt->slots > 0 && record_has_succeeded(&record) &&
        use_is_measured(&record.use))
        experience_note_success(job, &record);
    if (record.kind == RECORD_RESULT)
        after_note_result(job, record.index);
    if (change->node)
        tally_record(change);
    if (change->attempt)
        unlist(change->attempt);
    return true;
}

bool apply_dropped(struct state *state UNUSED, struct change *change)
{
    unlist(change->attempt);
    return true;
}

static void discard(struct attempt *attempt)
{
    unlist(attempt);
    attempt_free(attempt);
}

void attempts_drop_all_of(struct job *job)
{
    struct attempt *attempt, *following;

    DL_FOREACH_SAFE2 (job->attempts, attempt, following, job_next)
        discard(attempt);
}

void attempts_note_restart(struct state *state)
{
    struct attempt *attempt, *following;

    HASH_ITER (hh, state->attempts, attempt, following) {
        attempt->unconfirmed = true;
        attempt->since = state->now - fmax(state->time - attempt->start, 0);
        if (attempt_task(attempt)->done)
            discard(attempt);
    }
}

void attempts_release(struct state *state)
{
    struct attempt *attempt = state->attempts;

    HASH_CLEAR(hh, state->attempts);
    for (struct attempt *following; attempt; attempt = following) {
        following = attempt->hh.next;
        attempt_free(attempt);
    }
}
