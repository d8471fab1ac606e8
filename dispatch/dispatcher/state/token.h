/* Enrolment tokens: each lets so many machines trade it for a node's key, until some time. */
#pragma once

#include "dispatcher/state/state.h"

enum { TOKENS_MOST = 256 };

struct token {
    uint64_t id;
    double expires;
    uint32_t most;
    struct pack names; /* a string list of those that it has given out */
    struct token *next;
};

/* NULL unless it is known and has not expired. */
struct token *tokens_find(const struct state *state, uint64_t id);
size_t tokens_count(const struct state *state);
