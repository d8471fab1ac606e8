/* Tells a worker of a job before its first task, sends it the staged files if it asks, and hears
 * whether it can run the job. */
#pragma once

#include "dispatcher/job.h"

/* Once on each connection; later calls do nothing. */
void briefing_give(struct stint *stint);
bool briefing_is_complete(const struct stint *stint);

/* The frames WIRE_READY, WIRE_UNFIT and WIRE_WANT_STAGE. */
void briefing_take_frame(struct node *node, const Pb__Frame *frame);

/* Sends staged files, as far as the link has room. */
void briefing_continue(struct node *node);

/* For a job that has ended, and for a node whose connection has. */
void briefing_withdraw(struct job *job);
void briefing_abandon(struct node *node);
