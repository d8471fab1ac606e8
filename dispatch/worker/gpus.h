/* The GPUs that this worker may hand out, and the variables that keep a task to its own.
 *
 * The head counts a node's GPUs from 0. A mask such as CUDA_VISIBLE_DEVICES names the machine's own
 * numbers or UUIDs, and a child's value replaces its parent's, so the worker translates. */
#pragma once

#include "base/string_list.h"

/* Start it zeroed, and release `ids`. */
struct gpus {
    bool are_amd;
    bool are_granted; /* by a mask: the machine's other GPUs are somebody else's */
    struct pack ids;  /* a string list, by the head's number */
};

/* `declared` is the count from --resource gpu=N, or -1 to look for them. */
int gpus_find(struct gpus *gpus, int declared, struct error *error);

/* `given` is the variables that the head sends with a task. Returns a bit for each of its GPUs
 * among the first WIRE_MAX_WATCHED_GPUS. */
uint64_t gpus_held(struct string_list given);

/* Adds the masks of a task to a string list. `environment` is its job's. */
void gpus_add_masks(const struct gpus *gpus, struct string_list given,
                    struct string_list environment, struct pack *variables);
