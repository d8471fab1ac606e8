/* What the history says of the jobs that a new one comes after. */
#pragma once

#include "dispatcher/clients/session.h"
#include "dispatcher/state/after.h"
#include "sql/sql.h"

struct predecessor {
    enum job_state ended_as; /* JOB_WAITING for one that is not there */
    number_ranges successes; /* only if a Successes message is due */
};

/* By the job's dependencies. Start it zeroed. */
typedef ARRAY(struct predecessor) predecessor_list;

bool predecessors_are_in_state(const struct state *state, const Pb__JobSpec *spec);

/* For a list that is empty, or has an item for each dependency. Blocks. */
void predecessors_read(predecessor_list *list, struct sql *sql, const Pb__JobSpec *spec);
void predecessors_release(predecessor_list *list);

/* Puts it in the event, which then points into the list and the arena. Fails if one is no job. */
int predecessors_tell(const predecessor_list *list, const struct session *session,
                      Pb__Submitted *submitted, struct arena *arena, struct error *error);
