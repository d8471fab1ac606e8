/* A job of ranks without a cluster: child processes, and their coordinator, on an event loop.
 * It neither prints nor handles a signal, so it can run inside a user's program. */
#pragma once

#include "base/error.h"
#include "control/job/outcome.h"

struct event_base;
struct local_job;

struct local_settings {
    const char *program; /* looked up on PATH */
    char *const *argv;   /* both must outlive the job */
    uint32_t ranks;
    /* If set, the caller is rank 0 itself, and gets its end of the session here. */
    int *own_session;
    void (*ended)(void *context, uint32_t member, enum task_outcome outcome, uint32_t code);
    void *context;
};

struct local_job *local_job_create(struct event_base *base, const struct local_settings *settings,
                                   struct error *error);

/* Kills the children that still run, and waits for them. */
void local_job_destroy(struct local_job *job);

size_t local_job_running(const struct local_job *job);
void local_job_signal(struct local_job *job, int signal);

/* See coordinator_excuses. */
bool local_job_excuses(const struct local_job *job, uint32_t member);

/* A rank for each core that this process may use. */
uint32_t local_job_usual_size(void);
