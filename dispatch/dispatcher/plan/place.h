/* Gives a job's next task to the node that its policy picks. */
#pragma once

#include "dispatcher/plan/memory.h"

/* Returns whether it started one. `ahead` tasks may wait on a worker for each of its slots. */
bool place_task(struct plan *plan, struct job *job, unsigned ahead, struct policy_reason *refusal);

/* Starts second copies of slow tasks, for jobs that ask for that and have no task waiting. */
void place_copies(struct plan *plan);

struct assignment {
    uint32_t index;
    struct policy_reason reason;
    bool without_slot;
    const struct attempt *parent; /* whose slots it borrows; or NULL */
    unsigned spare_slots; /* that it holds beyond its own, to keep other jobs off the node */
    const char *command;  /* in place of the job's, unless NULL */
    struct string_list variables; /* more of them */
};

/* For a node that is connected and has room. NULL for lack of memory. */
struct attempt *place_at(struct job *job, struct node *node, const struct assignment *assignment);

/* Notes the node's weight and load for the job's page, if they have changed. */
void place_sample(struct job *job, struct node *node);

void place_note_progress(struct plan *plan, struct job *job);
void place_forget(struct plan *plan, struct job *job);
