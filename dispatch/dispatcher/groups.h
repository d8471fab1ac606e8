/* A gang's ranks: gives their coordinator (control/ranks/coordinator.h) its frames, its news of
 * tasks, and the new tasks that it asks for. None of this is journalled. */
#pragma once

#include <jansson.h>

#include "dispatcher/attempt.h"
#include "dispatcher/session.h"

struct groups;

/* For frames of the types in control/ranks/protocol.h. It ignores others. */
int groups_take_frame(struct session *session, uint16_t type, struct unpack *body,
                      struct error *error);

void groups_note_session_closed(struct session *session);
void groups_note_result(struct job *job, const struct record *record);
void groups_tick(struct dispatcher *dispatcher, double now);

/* Just before the job ends: it is done, if the others went on without each rank that failed. */
void groups_conclude(struct job *job);

/* If the job is a farm, puts the counts of the farm's tasks in its listing. Returns `listing`. */
json_t *groups_amend_listing(const struct job *job, json_t *listing);

/* Accepts NULL. */
void groups_destroy(struct groups *groups);
