/* What tasks have been seen to use, kept for the plan to estimate from:
 *
 *   a job's experience   its own latest tasks, if it has several
 *   a user's profile     the latest tasks of their jobs of one name
 *   a user's precedent   the last run of one command with the same arguments
 *
 * All are bounded, and the least recently used go first. */
#pragma once

#include "dispatcher/state/job.h"

enum { EXPERIENCE_FINISHED = 16, EXPERIENCE_RUNNING = 4 };

struct observation {
    float seconds, cpu_seconds, wait_seconds;
    float peak_memory, peak_at;
    float size; /* of the files that the task names */
};

struct experience {
    struct observation
        finished[EXPERIENCE_FINISHED]; /* of tasks that succeeded, the oldest first */
    uint32_t finished_count;
    uint32_t running_count;
    struct running_observation {
        uint64_t attempt;
        struct observation so_far;
    } running[EXPERIENCE_RUNNING]; /* those with the most memory */
    uint32_t attempts;             /* that hold room now */
    struct packing *packing;       /* the plan's, but freed with this */
};

struct profile {
    struct experience experience;
    UT_hash_handle hh;
    char name[];
};

struct precedent {
    uint32_t identity;
    struct observation observation;
    UT_hash_handle hh;
};

/* Both return NULL for none. */
struct profile *profile_of(const struct job *job);
const struct observation *precedent_of(const struct job *job, uint32_t index);

/* The job's own if it has several tasks, and otherwise its profile's. NULL for none yet. */
struct experience *experience_of(const struct job *job);

void experience_destroy(struct experience *experience);
void experience_forget_user(struct user *user);

Pb__Observation observation_message(const struct observation *observation, uint32_t identity);

/* For events. The first is for an attempt that takes room (1) or gives it back (-1). */
void experience_note_room(struct attempt *attempt, int sign);
void experience_note_running(const struct attempt *attempt);
void experience_note_success(struct job *job, const struct record *record);
