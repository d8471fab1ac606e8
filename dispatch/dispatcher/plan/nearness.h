/* For a job whose tasks take files: which nodes need no copy of them. Those are the nodes that have
 * the job's folder, and the one that last got the same files. */
#pragma once

#include "dispatcher/plan/memory.h"

/* Whether the task being placed may go to the node. Depending on the stage, that is only nodes that
 * have its files, or only those that have not yet said whether they have the folder. */
bool nearness_accepts(const struct job_turns *own, const struct node *node);

/* Whether to ask another node before a task goes to one that needs a copy. */
bool nearness_may_ask(const struct job *job);
bool nearness_awaits_answer(const struct job_turns *own);

void nearness_note_start(struct job_turns *own, uint32_t index, const struct node *node);
void nearness_destroy(struct nearness *nearness);
