/* Follows the jobs of a Slurm cluster, and answers questions about them as a dispatcher would. */
#pragma once

#include "config/config.h"
#include "ganglia/view.h"
#include "problems/problems.h"

struct event_base;
struct slurm;

/* It copies its settings, and touches nothing until the loop runs. */
struct slurm *slurm_create(struct event_base *base, const struct config *config,
                           struct problems *problems);

/* Does not wait for a command of Slurm's. */
void slurm_destroy(struct slurm *slurm);

/* The view's `ask_slurm`. */
int slurm_ask(struct slurm *slurm, json_t *question, view_answered *done, void *context);
