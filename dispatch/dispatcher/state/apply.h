/* What each kind of event does, for state.c alone. The change has the subjects that the kind needs.
 * Each returns false, having changed nothing, if the event does not fit. */
#pragma once

#include "dispatcher/state/attempt.h"

typedef bool applier(struct state *state, struct change *change);

/* attempt_events.c */
applier apply_assigned, apply_started, apply_spooled, apply_output_discarded, apply_signal,
    apply_abort, apply_evict, apply_running, apply_resized, apply_awaiting, apply_deliver,
    apply_delivered, apply_rank_ended, apply_finished, apply_record, apply_dropped;
void attempts_note_restart(struct state *state);
void attempts_drop_all_of(struct job *job);
void attempts_release(struct state *state);

/* job_events.c */
applier apply_submitted, apply_tasks, apply_input_closed, apply_briefed, apply_prepared,
    apply_sample, apply_notice, apply_farm, apply_stopped, apply_job_ended, apply_collected,
    apply_archived, apply_hold, apply_notified, apply_modified, apply_coordinated;
void job_note_start(struct job *job, double time);
void job_count_bytes(struct job *job, int64_t held, int64_t output);

/* experience.c */
applier apply_profile, apply_precedents;

/* token.c */
applier apply_token;
void tokens_release(struct state *state);

/* node_pool.c */
applier apply_node_pool, apply_pool_status;
void node_pools_release(struct state *state);

/* node_events.c */
applier apply_node_joined, apply_node_gone, apply_drained, apply_revoked, apply_set_aside,
    apply_backlogged, apply_foreign_gpus, apply_measured, apply_forward, apply_stale, apply_pause,
    apply_closing, apply_forgotten;
void nodes_note_restart(struct state *state);

/* After any change that may let a task start on the node, or keep one from it. */
void node_changed(struct node *node);

static inline void raise_to(uint64_t *value, uint64_t least)
{
    if (*value < least)
        *value = least;
}
