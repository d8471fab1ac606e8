/* Starts daemons, restarts those that end, and leaves none behind.
 *
 * While it exists it takes this process's SIGINT, SIGTERM, SIGHUP, SIGUSR1, SIGUSR2 and SIGCHLD. */
#pragma once

#include "cluster/service.h"

struct supervisor;

struct supervisor *supervisor_create(struct error *error);

/* Stops the daemons, a stage at a time from the last, then whatever they left running. */
void supervisor_destroy(struct supervisor *supervisor);

/* Starts a daemon in the present stage. Takes over `service`, even when it fails. */
int supervisor_start(struct supervisor *supervisor, struct service *service, struct error *error);

/* Ends the stage, once all its daemons have said that they are ready. Fails if one ends first, and
 * with ECANCELED on a signal to stop. */
int supervisor_await(struct supervisor *supervisor, struct error *error);

/* Keeps the daemons running until a signal to stop, or until a worker has left for good. */
void supervisor_run(struct supervisor *supervisor);

/* The same for at most that long. Returns whether all that run once are still running. */
bool supervisor_run_for(struct supervisor *supervisor, double seconds);
bool supervisor_is_interrupted(const struct supervisor *supervisor);

/* The same while a program of the user's runs, with our streams and terminal. It gets our signals.
 * Returns its status, as from wait(2). */
int supervisor_run_beside(struct supervisor *supervisor, char *const *argv, struct error *error);
