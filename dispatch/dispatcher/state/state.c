#include "dispatcher/state/state.h"

#include <math.h>

#include "dispatcher/state/apply.h"
#include "dispatcher/state/environment.h"

struct state *state_create(double half_life)
{
    struct state *state = calloc(1, sizeof *state);

    if (state)
        state->half_life = half_life;
    return state;
}

void state_destroy(struct state *state)
{
    if (!state)
        return;
    attempts_release(state);
    jobs_release(state);
    environments_drop_unused(state);
    users_release(state);
    nodes_release(state);
    node_pools_release(state);
    tokens_release(state);
    array_release(&state->affected);
    array_release(&state->subscribers);
    free(state);
}

int state_subscribe(struct state *state, void (*changed)(void *, const struct change *),
                    void *context)
{
    return array_push(&state->subscribers, (struct subscriber_to_state){changed, context});
}

void *state_alloc(struct state *state, size_t size)
{
    void *memory = calloc(1, size);

    state_check(state, memory);
    return memory;
}

const char *text_of(const char *field)
{
    return field ? field : "";
}

void state_advance(struct state *state, double monotonic, double wall)
{
    state->now = fmax(state->now, monotonic + state->clock_offset);
    state->time = wall;
}

void state_resume_clock(struct state *state, double monotonic, double wall)
{
    double downtime = state->time > 0 ? fmax(wall - state->time, 0) : 0;

    state->clock_offset = state->now + downtime - monotonic;
}

/* ---- Events about no one job or node ---- */

static bool apply_counters(struct state *state, struct change *change)
{
    const Pb__Counters *counters = change->event->counters;

    raise_to(&state->jobs.last_id, counters->last_job);
    raise_to(&state->last_attempt, counters->last_attempt);
    return true;
}

static bool apply_environment(struct state *state, struct change *change)
{
    const Pb__Environment *environment = change->event->environment;

    raise_to(&state->jobs.last_id, environment->id);
    return environments_add(state, environment->id, message_strings(environment->variables));
}

static bool apply_caps(struct state *state, struct change *change)
{
    const Pb__Caps *caps = change->event->caps;
    struct caps *target = &state->default_caps;

    if (text_of(caps->user)[0]) {
        struct user *user = users_find_or_add(state, caps->user);
        if (!user)
            return false;
        target = &user->caps;
    }
    *target = (struct caps){caps->slots, caps->jobs, caps->output, caps->seconds};
    return true;
}

static bool apply_recent_use(struct state *state, struct change *change)
{
    const Pb__RecentUse *use = change->event->recent_use;
    struct user *user = users_find_or_add(state, text_of(use->user));

    if (!user || !isfinite(use->slots))
        return false;
    user->recent = use->slots;
    user->recent_at = state->now;
    return true;
}

static bool apply_restarted(struct state *state, struct change *change)
{
    uint64_t gap = change->event->restarted->spool_gap;

    ARRAY_EACH (entry, &state->jobs.all.entries)
        if (gap > 0 && entry->job && !job_has_ended(entry->job))
            job_extend_spool(entry->job, entry->job->spool_size + gap, 0);
    state->recovering = true;
    state->last_restored_job = state->jobs.last_id;
    state->last_return = state->now;
    environments_drop_unused(state);
    nodes_note_restart(state);
    attempts_note_restart(state);
    return true;
}

static bool apply_recovered(struct state *state, struct change *change UNUSED)
{
    state->recovering = false;
    return true;
}

static bool apply_standby(struct state *state, struct change *change UNUSED)
{
    state->has_standby = true;
    return true;
}

/* ---- All events ---- */

enum subject { ABOUT_JOB = 1, ABOUT_NODE = 2, ABOUT_ATTEMPT = 4 };

static const struct rule {
    applier *apply;
    unsigned needs; /* of enum subject */
} RULES[] = {
    [PB__EVENT__KIND_ASSIGNED] = {apply_assigned, ABOUT_JOB | ABOUT_NODE},
    [PB__EVENT__KIND_STARTED] = {apply_started, ABOUT_ATTEMPT},
    [PB__EVENT__KIND_SPOOLED] = {apply_spooled, ABOUT_JOB},
    [PB__EVENT__KIND_OUTPUT_DISCARDED] = {apply_output_discarded, ABOUT_ATTEMPT},
    [PB__EVENT__KIND_SIGNAL] = {apply_signal, ABOUT_ATTEMPT},
    [PB__EVENT__KIND_ABORT] = {apply_abort, ABOUT_ATTEMPT},
    [PB__EVENT__KIND_AWAITING] = {apply_awaiting, ABOUT_ATTEMPT},
    [PB__EVENT__KIND_DELIVER] = {apply_deliver, ABOUT_ATTEMPT},
    [PB__EVENT__KIND_DELIVERED] = {apply_delivered, ABOUT_ATTEMPT},
    [PB__EVENT__KIND_RANK_ENDED] = {apply_rank_ended, ABOUT_ATTEMPT},
    [PB__EVENT__KIND_EVICT] = {apply_evict, ABOUT_ATTEMPT},
    [PB__EVENT__KIND_RUNNING] = {apply_running, ABOUT_ATTEMPT},
    [PB__EVENT__KIND_RESIZED] = {apply_resized, ABOUT_ATTEMPT},
    [PB__EVENT__KIND_FINISHED] = {apply_finished, ABOUT_ATTEMPT},
    [PB__EVENT__KIND_RECORD] = {apply_record, ABOUT_JOB},
    [PB__EVENT__KIND_DROPPED] = {apply_dropped, ABOUT_ATTEMPT},

    [PB__EVENT__KIND_SUBMITTED] = {apply_submitted, 0},
    [PB__EVENT__KIND_TASKS] = {apply_tasks, ABOUT_JOB},
    [PB__EVENT__KIND_INPUT_CLOSED] = {apply_input_closed, ABOUT_JOB},
    [PB__EVENT__KIND_HOLD] = {apply_hold, ABOUT_JOB},
    [PB__EVENT__KIND_MODIFIED] = {apply_modified, ABOUT_JOB},
    [PB__EVENT__KIND_BRIEFED] = {apply_briefed, ABOUT_JOB | ABOUT_NODE},
    [PB__EVENT__KIND_PREPARED] = {apply_prepared, ABOUT_JOB | ABOUT_NODE},
    [PB__EVENT__KIND_SAMPLE] = {apply_sample, ABOUT_JOB | ABOUT_NODE},
    [PB__EVENT__KIND_NOTICE] = {apply_notice, ABOUT_JOB},
    [PB__EVENT__KIND_NOTIFIED] = {apply_notified, ABOUT_JOB},
    [PB__EVENT__KIND_FARM] = {apply_farm, ABOUT_JOB},
    [PB__EVENT__KIND_COORDINATED] = {apply_coordinated, ABOUT_JOB},
    [PB__EVENT__KIND_STOPPED] = {apply_stopped, ABOUT_JOB},
    [PB__EVENT__KIND_JOB_ENDED] = {apply_job_ended, ABOUT_JOB},
    [PB__EVENT__KIND_COLLECTED] = {apply_collected, ABOUT_JOB},
    [PB__EVENT__KIND_ARCHIVED] = {apply_archived, ABOUT_JOB},

    [PB__EVENT__KIND_NODE_JOINED] = {apply_node_joined, ABOUT_NODE},
    [PB__EVENT__KIND_NODE_GONE] = {apply_node_gone, ABOUT_NODE},
    [PB__EVENT__KIND_DRAINED] = {apply_drained, ABOUT_NODE},
    [PB__EVENT__KIND_REVOKED] = {apply_revoked, ABOUT_NODE},
    [PB__EVENT__KIND_CLOSING] = {apply_closing, ABOUT_NODE},
    [PB__EVENT__KIND_FORGOTTEN] = {apply_forgotten, ABOUT_NODE},
    [PB__EVENT__KIND_SET_ASIDE] = {apply_set_aside, ABOUT_NODE},
    [PB__EVENT__KIND_BACKLOGGED] = {apply_backlogged, ABOUT_NODE},
    [PB__EVENT__KIND_FOREIGN_GPUS] = {apply_foreign_gpus, ABOUT_NODE},
    [PB__EVENT__KIND_MEASURED] = {apply_measured, ABOUT_NODE},
    [PB__EVENT__KIND_FORWARD] = {apply_forward, ABOUT_NODE},
    [PB__EVENT__KIND_PAUSE] = {apply_pause, ABOUT_NODE},
    [PB__EVENT__KIND_STALE] = {apply_stale, ABOUT_NODE},

    [PB__EVENT__KIND_COUNTERS] = {apply_counters, 0},
    [PB__EVENT__KIND_ENVIRONMENT] = {apply_environment, 0},
    [PB__EVENT__KIND_CAPS] = {apply_caps, 0},
    [PB__EVENT__KIND_RECENT_USE] = {apply_recent_use, 0},
    [PB__EVENT__KIND_PROFILE] = {apply_profile, 0},
    [PB__EVENT__KIND_PRECEDENTS] = {apply_precedents, 0},
    [PB__EVENT__KIND_TOKEN] = {apply_token, 0},
    [PB__EVENT__KIND_NODE_POOL] = {apply_node_pool, 0},
    [PB__EVENT__KIND_POOL_STATUS] = {apply_pool_status, 0},
    [PB__EVENT__KIND_STANDBY] = {apply_standby, 0},
    [PB__EVENT__KIND_RESTARTED] = {apply_restarted, 0},
    [PB__EVENT__KIND_RECOVERED] = {apply_recovered, 0},
};

static struct change find_subjects(struct state *state, const Pb__Event *event)
{
    struct change change = {.event = event, .attempt = attempts_find(state, event->attempt)};

    if (change.attempt && change.attempt->job->id != event->job)
        change.attempt = NULL;
    change.job = change.attempt ? change.attempt->job : jobs_find(state, event->job);
    change.node = change.attempt            ? change.attempt->node
                  : text_of(event->node)[0] ? nodes_find_or_add(state, event->node, NULL)
                                            : NULL;
    return change;
}

bool state_apply(struct state *state, const Pb__Event *event)
{
    unsigned kind = event->kind_case;

    if (state->out_of_memory || kind >= sizeof RULES / sizeof *RULES || !RULES[kind].apply)
        return false;
    if (event->clock >= state->now && isfinite(event->clock + event->time) && event->time > 0) {
        state->now = event->clock;
        state->time = event->time;
    }
    /* Even an event that is passed over shows that its ids were given out. */
    raise_to(&state->jobs.last_id, event->job);
    raise_to(&state->last_attempt, event->attempt);

    state->affected.count = 0;
    struct change change = find_subjects(state, event);
    unsigned found = (change.job ? ABOUT_JOB : 0) | (change.node ? ABOUT_NODE : 0) |
                     (change.attempt ? ABOUT_ATTEMPT : 0);
    if (RULES[kind].needs & ~found || !RULES[kind].apply(state, &change))
        return false;

    state->events++;
    ARRAY_EACH (subscriber, &state->subscribers)
        subscriber->changed(subscriber->context, &change);
    if (kind == PB__EVENT__KIND_RECORD || kind == PB__EVENT__KIND_DROPPED)
        attempt_free(change.attempt);
    if (kind == PB__EVENT__KIND_ARCHIVED)
        job_destroy(change.job);
    needs_release(change.former_needs);
    return true;
}

bool state_emit(struct state *state, const struct job *job, const struct node *node,
                uint64_t attempt, const void *message)
{
    Pb__Event event = {MESSAGE(event),
                       .time = state->time,
                       .clock = state->now,
                       .job = job ? job->id : 0,
                       .node = node ? node->name : NULL,
                       .attempt = attempt};

    message_enclose(&event, message);
    return state_apply(state, &event);
}
