/* Starts daemons, restarts those that end, and leaves none behind.
 *
 * While it exists it takes this process's SIGINT, SIGTERM, SIGHUP and SIGCHLD. */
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

/* Keeps the daemons running until a signal to stop. */
void supervisor_run(struct supervisor *supervisor);
