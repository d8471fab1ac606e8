/* Sends a job's results, output and notices to the clients that watch it. A watch is a few cursors
 * into the job's ledger and spool, so a slow client costs no memory and holds up no task. */
#pragma once

#include "dispatcher/session.h"

/* A CONTROL_WATCH. */
int watch_start(struct session *session, const Pb__Watch *request, struct error *error);
void watch_destroy(struct watch *watch);

/* The job has more to tell. */
void watch_wake(struct job *job);

/* Both do nothing for a session that does not watch. */
void watch_continue(struct session *session);
void watch_report_progress(struct session *session);
