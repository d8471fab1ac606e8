/* A transfer within a group, and what the public calls have in common. */
#pragma once

#include "engine/engine.h"

struct vagus_request {
    struct vagus_group *group;
    struct transfer transfer;
    bool null; /* its other end is VAGUS_NULL_RANK */
};

/* Checks what a caller passed, and stores the items' size in bytes. */
int check_items(const void *data, size_t count, enum vagus_type type, size_t *size);
int check_rank(const struct vagus_group *group, int rank);

bool buffers_overlap(const void *one, size_t one_size, const void *other, size_t other_size);

/* `rank` may be VAGUS_ANY_SOURCE in a receive. With VAGUS_NULL_RANK the request ends at once. */
void request_start(struct vagus_request *request, struct vagus_group *group, bool sending, int rank,
                   int tag, const void *data, size_t size, enum vagus_type type);

/* Ends a request that can no longer succeed, and returns whether it has ended. */
bool request_settle(struct vagus_request *request);

/* False if the deadline came first. */
bool request_await(struct vagus_request *request, double deadline);

/* Makes the engine let go of the request, unless it has ended. Keeps errno. */
void request_abandon(struct vagus_request *request);

/* For one that has ended: fills `status`, which may be NULL, and returns 0 or the error. */
int request_outcome(const struct vagus_request *request, struct vagus_status *status);

/* Who must be named as gone to a receive that nothing matches, or NO_MEMBER for everyone. False
 * while a message can still come. */
bool source_is_gone(struct vagus_group *group, uint32_t *member);

/* Sets EHOSTDOWN with a message that names the rank. Returns -1. */
int fail_as_gone(const struct vagus_group *group, uint32_t member);

void describe_nothing(enum vagus_type type, struct vagus_status *status);
void describe(const struct vagus_group *group, const struct envelope *envelope,
              struct vagus_status *status);
