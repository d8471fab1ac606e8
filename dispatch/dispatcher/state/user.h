/* A user: what they hold and have lately used, and what they are allowed. */
#pragma once

#include "dispatcher/state/tally.h"
#include "wire/users.h"

struct required_metric {
    struct metric *metric;
    size_t needs; /* of this user, that name it */
    UT_hash_handle hh;
};

struct user {
    struct state *state;
    char name[USER_NAME_SIZE];
    bool is_root;
    struct caps caps;

    struct job_index jobs;
    size_t unfinished, running, execs; /* the last two count only unfinished jobs too */
    uint64_t held_bytes;               /* of memory, in their unfinished jobs */
    uint64_t output;                   /* bytes in the spools of their jobs in the state */
    struct required_metric *metrics;   /* the longest required first */
    struct tallies tallies; /* of their jobs of one task, which are too small for their own */

    double slots; /* held now; tasks that were sent ahead do not count until they start */
    double recent, recent_at;

    struct profile *profiles; /* see experience.h */
    struct precedent *precedents;

    struct user_plan *plan;   /* the plan's */
    uint64_t archived_output; /* the store's: bytes in the spools of their jobs in the history */
    UT_hash_handle hh;
};

#define USERS_EACH(item, state) \
    for (struct user * (item) = (state)->users; item; (item) = (item)->hh.next)

struct user *users_find(const struct state *state, const char *name);

/* A user with nothing is the same as none, so anyone may call this. NULL for lack of memory. */
struct user *users_find_or_add(struct state *state, const char *name);
void users_release(struct state *state);

/* The slots that they have held on average, with the past fading by the state's half-life. */
double user_recent(const struct user *user);

/* The bytes in the spools of all their jobs. */
uint64_t user_output(const struct user *user);

/* For events. */
void user_add_slots(struct user *user, double slots);

bool caps_are_set(struct caps caps);

/* The caps in force: their own, or else the default. Or CAP_NONE. `user` may be NULL. */
struct caps user_caps(const struct state *state, const struct user *user);
