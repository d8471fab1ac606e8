/* The one authority on who is in a job and in each of its groups. It hands out addresses and the
 * job's secret, tells of deaths in numbered epochs, and passes notes between ranks.
 *
 * It does no I/O and reads no clock. A host, which is the dispatcher or else local.h,
 * feeds it frames and events. The host's functions must not call back into it. */
#pragma once

#include "base/error.h"
#include "base/pack.h"

struct coordinator;

struct rank_order {
    const char *command; /* shell code; "" for the job's own */
    const char *node;    /* "" for the best */
    bool takes_slot;
};

struct coordinator_host {
    void (*send)(void *session, uint16_t type, const void *body, size_t size);
    size_t (*backlog)(void *session);
    /* Starts a task, and stores its index, which no task of the job has had. */
    int (*start)(void *context, const struct rank_order *order, uint32_t *task,
                 struct error *error);
};

/* The job begins with the tasks 0 to `tasks` - 1. */
struct coordinator *coordinator_create(const struct coordinator_host *host, void *context,
                                       uint32_t tasks, struct error *error);
void coordinator_destroy(struct coordinator *coordinator);

/* In place of a random one, before any rank has joined. */
void coordinator_set_secret(struct coordinator *coordinator, const uint8_t *secret);

/* A frame from a session of `task`, which runs on `node`. A malformed body is left failed. Fails if
 * the rank cannot resume, since it has seen more than this coordinator remembers. */
int coordinator_frame(struct coordinator *coordinator, void *session, uint32_t task,
                      const char *node, uint16_t type, struct unpack *body);

/* A rank that can resume gets `patience` seconds to do so. */
void coordinator_session_closed(struct coordinator *coordinator, void *session, uint32_t task,
                                double patience);

/* Whether all its ranks could resume with another coordinator. That one is made from a snapshot, so
 * the host must hold back each frame until it has stored a snapshot taken after that frame. */
bool coordinator_can_move(const struct coordinator *coordinator);
void coordinator_save(const struct coordinator *coordinator, struct pack *snapshot);

/* Its ranks get `patience` seconds to resume. NULL for a snapshot that is not sound. */
struct coordinator *coordinator_load(const struct coordinator_host *host, void *context,
                                     struct unpack snapshot, double patience);

/* `why` is such as "signal 9 (Killed)" or "node lost". */
void coordinator_task_ended(struct coordinator *coordinator, uint32_t task, const char *why);

/* Whether the task was lost, and the others went on without it: in a shrunken group, or in a farm.
 * Its failure then does not fail the job. */
bool coordinator_excuses(const struct coordinator *coordinator, uint32_t task);

/* Call it once a second or more, with the seconds of a clock that never steps. */
void coordinator_tick(struct coordinator *coordinator, double now);
