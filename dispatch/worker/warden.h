/* A second process that waits for the worker to end, however it does, and then kills every task
 * and removes the worker's scratch folder and cgroups. */
#pragma once

#include "worker/worker.h"

/* Forks, so call it before any thread starts or any socket is opened. */
struct warden *warden_create(const struct worker *worker, struct error *error);

/* Has the warden clean up now, and waits for it, unless it hangs: then it goes on alone. Places
 * stay valid until warden_destroy. */
void warden_dismiss(struct warden *warden);
void warden_destroy(struct warden *warden);

/* 0 for NULL. */
pid_t warden_pid(const struct warden *warden);

/* A zeroed place, shared with the warden, for the session of one task; NULL if all are taken. */
pid_t *warden_claim(struct warden *warden);
void warden_vacate(struct warden *warden, pid_t *place);

/* A new mark for one task's processes (see tree.h), by which the warden knows them too. */
uint64_t warden_next_mark(struct worker *worker);
