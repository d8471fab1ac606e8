/* The environments of jobs. A workflow engine submits thousands that are equal, and each is some
 * kilobytes, so equal ones are held and journalled once. */
#pragma once

#include "base/hash.h"
#include "dispatcher/state/state.h"

struct environment {
    uint64_t id;
    size_t jobs;
    UT_hash_handle hh, by_content;
    size_t size;
    char variables[]; /* a string_list */
};

struct environment *environments_find(const struct state *state, uint64_t id);
struct environment *environments_find_equal(const struct state *state,
                                            struct string_list variables);

/* For events. An environment goes with the last of its jobs. */
bool environments_add(struct state *state, uint64_t id, struct string_list variables);
void environment_release(struct state *state, struct environment *environment);
void environments_drop_unused(struct state *state);
