/* How a session comes by its job, hands over the job's input, and cancels it. */
#pragma once

#include "dispatcher/session.h"

/* The frames CONTROL_SUBMIT, _STAGE, _TASKS, _CLOSE_INPUT, _ATTACH and _CANCEL. After a failure the
 * session is to be refused. */
int submit_take_frame(struct session *session, const Pb__Frame *frame, struct error *error);

/* Drops a job whose files have not all come. */
void submit_abandon(struct session *session);
