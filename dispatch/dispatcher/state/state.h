/* All that the dispatcher knows: jobs, tasks, attempts, nodes and users.
 *
 * It changes only by state_apply, which serves live work, the replay of the journal and the
 * history alike. Other parts read the structs freely, and subscribe to hear of each change. Fields
 * that are marked as another part's are that part's own memory, which no event touches.
 *
 * Nothing here does I/O or reads a clock. */
#pragma once

#include "base/error.h"
#include "control/message.h"
#include "dispatcher/state/job_index.h"
#include "dispatcher/state/token_table.h"

struct attempt;
struct node;

/* An event that was applied, and what it was about. An attempt that it ended, or a job that it
 * archived, is out of every table already, and is freed once all subscribers have seen it. */
struct change {
    const Pb__Event *event;
    struct job *job;
    struct node *node;
    struct attempt *attempt;
    struct needs *former_needs; /* of a job that it modified; released afterwards likewise */
};

/* It must not apply events itself; it notes what to do, and does that later. */
struct subscriber_to_state {
    void (*changed)(void *context, const struct change *change);
    void *context;
};

/* What an administrator allows a user. 0 leaves a cap to the default. */
#define CAP_NONE UINT64_MAX
struct caps {
    uint64_t slots, jobs, output, seconds;
};

struct nodes {
    struct node *by_name;
    ARRAY(struct node *) by_index;
    struct node *by_change; /* a list, with the latest change last */
    struct node *free;      /* a list of those that take work and have any part of a slot free */
    uint64_t changes;
    size_t free_count;
    size_t slots; /* of those that take work, as are the next two */
    double free_slots;
    uint64_t memory;
    size_t resized_tasks;
    size_t missing; /* listed, and not heard from since the restart */
};

struct jobs {
    struct job_index all, running, ended;
    struct token_table by_token;
    struct job *busy; /* a list of those that have attempts */
    uint64_t last_id;
};

struct state {
    double now;  /* on a clock that never steps, and goes on from one run to the next */
    double time; /* the same instant since the epoch, for what people read */
    double clock_offset;
    uint64_t events; /* counts those applied */

    struct nodes nodes;
    struct jobs jobs;
    ARRAY(uint64_t)
    affected; /* other jobs that the latest event changed, as they come after its own */
    struct attempt *attempts; /* those that have not ended, by id */
    uint64_t last_attempt;

    struct token *tokens;         /* a list */
    struct node_pool *node_pools; /* likewise */
    bool has_standby;

    struct user *users;
    struct caps default_caps;
    double half_life; /* of users' recent use */

    /* What many jobs have in common is held once. */
    struct needs *needs;
    struct environment *environments, *environments_by_content;
    uint64_t environment_bytes;
    struct metric *metrics;  /* that jobs require */
    uint64_t metric_changes; /* to who requires which */

    /* After a restart, jobs up to this one wait until the workers have said what they hold. */
    uint64_t last_restored_job;
    bool recovering;
    double last_return; /* of a missing node; at first, the time of the restart */

    /* An event may then be half applied, so the owner must stop. The journal has all that counts.
     */
    bool out_of_memory;
    ARRAY(struct subscriber_to_state) subscribers;
};

enum { USUAL_HALF_LIFE_SECONDS = 24 * 3600 };

struct state *state_create(double half_life);
void state_destroy(struct state *state);

int state_subscribe(struct state *state, void (*changed)(void *, const struct change *),
                    void *context);

/* Returns false, and changes nothing, for an event that does not fit the state. A crash may have
 * kept some events of the last batch and lost others, and a compaction may have left events twice.
 */
bool state_apply(struct state *state, const Pb__Event *event);

/* Applies `message`, a kind of Event, as of now. The others may be NULL or 0. */
bool state_emit(struct state *state, const struct job *job, const struct node *node,
                uint64_t attempt, const void *message);

/* Sets `now` and `time`. Whoever reacts to the outside world calls it first. */
void state_advance(struct state *state, double monotonic, double wall);

/* After the replay, before the first state_advance: lets the clock go on from the last event. */
void state_resume_clock(struct state *state, double monotonic, double wall);

/* Notes a failed allocation, and returns whether there was none. */
static inline bool state_check(struct state *state, bool allocated)
{
    state->out_of_memory |= !allocated;
    return allocated;
}

/* Zeroed memory, or NULL after noting the failure. */
void *state_alloc(struct state *state, size_t size);

/* "" for a string that a message has left out. */
const char *text_of(const char *field);
