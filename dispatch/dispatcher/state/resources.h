/* A node's counted resources, such as GPUs, handed out by index.
 *
 * What an attempt holds is the variables that it was started with, as in VAGUS_RESOURCE_GPU=0,1.
 * Workers report those back, so a restarted dispatcher needs no other account of them. */
#pragma once

#include "base/string_list.h"
#include "wire/wire.h"

struct resource {
    char name[WIRE_RESOURCE_NAME_SIZE];
    unsigned total, used;
    unsigned withheld; /* that no task has taken, but that a foreign process uses */
    uint8_t taken[WIRE_MAX_RESOURCE_COUNT / 8];
    uint64_t foreign; /* a bit for each of the first WIRE_MAX_WATCHED_GPUS indices */
};

struct resources {
    size_t count;
    struct resource all[WIRE_MAX_RESOURCES];
};

/* Reads NAME=COUNT entries, a worker's or a job's. Names are the same in either case. */
int resources_parse(struct resources *resources, const char *const *entries, size_t count,
                    struct error *error);

/* The one with that name; or one with no total. */
const struct resource *resources_find(const struct resources *resources, const char *name);

/* Adds variables that name `count` free indices, which must exist. Takes nothing yet. */
void resources_choose(const struct resource *resource, unsigned count, struct pack *variables);

/* Takes, or gives back, the indices that such variables name. */
void resources_mark(struct resources *resources, struct string_list variables, bool taken);

/* Keeps these GPUs from being chosen, in place of those that were so far. */
void resources_set_foreign_gpus(struct resources *resources, const uint32_t *indices, size_t count);

bool resources_are_named_by(const char *variable);

/* Adds the indices that `others` has to each of those variables. */
void resources_merge(struct pack *variables, struct string_list others);
