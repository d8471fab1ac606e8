/* A gang whose first task runs a script, while the others only hold its slots. */
#pragma once

#include "dispatcher/plan/plan.h"

/* Adds what the script is told of its nodes to a string_list. */
void allocation_describe(const struct job *job, const gang_shares *shares, struct pack *variables);

/* Whether the job should end: its script has ended, or one of its nodes is lost. */
bool allocation_is_over(const struct job *job);
void allocation_end(struct job *job);
