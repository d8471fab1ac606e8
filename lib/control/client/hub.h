/* One connection to the dispatcher for the clients of any number of jobs, each on a channel. It
 * reconnects for them all. Frames travel only inside hub_wait. */
#pragma once

#include "control/client/job.h"

struct hub;

/* Connects. With `expected`, a dispatcher that is not there is taken to be restarting. */
struct hub *hub_create(const char *socket, bool expected, struct error *error);

/* Destroy its clients first. */
void hub_destroy(struct hub *hub);

/* As client_submit and client_attach. `owner` is for client_owner. */
struct client *hub_submit(struct hub *hub, const Pb__JobSpec *spec, void *owner,
                          struct error *error);
struct client *hub_attach(struct hub *hub, uint64_t job, void *owner, struct error *error);

/* As client_next, and says whose event or failure it is. `*client` is NULL for a notice that
 * concerns all, and for a failure of all. Destroy the clients that have failed. */
int hub_next(struct hub *hub, struct client **client, struct client_event *event,
             struct error *error);

/* As client_wait. */
void hub_wait(struct hub *hub, struct pollfd *others, size_t count, double seconds);

const char *hub_socket(const struct hub *hub);

/* A descriptor for the caller's own event loop. After the first call, hub_rearm makes it readable
 * whenever hub_wait has something to do, or immediately with `at_once`. Call hub_rearm after
 * hub_next has returned 0, and after any change to a client. */
int hub_descriptor(struct hub *hub, struct error *error);
void hub_rearm(struct hub *hub, bool at_once);
