#include "dispatcher/state/environment.h"

#include <string.h>

struct environment *environments_find(const struct state *state, uint64_t id)
{
    struct environment *environment;

    HASH_FIND(hh, state->environments, &id, sizeof id, environment);
    return environment;
}

struct environment *environments_find_equal(const struct state *state, struct string_list variables)
{
    struct environment *environment;

    HASH_FIND(by_content, state->environments_by_content, variables.bytes, variables.size,
              environment);
    return environment;
}

bool environments_add(struct state *state, uint64_t id, struct string_list variables)
{
    if (id == 0 || variables.size == 0 || environments_find(state, id))
        return false;

    struct environment *environment = malloc(sizeof *environment + variables.size);
    if (!state_check(state, environment))
        return false;
    *environment = (struct environment){.id = id, .size = variables.size};
    memcpy(environment->variables, variables.bytes, variables.size);

    HASH_ADD(hh, state->environments, id, sizeof id, environment);
    if (HASH_ADD_FAILED(environment)) {
        free(environment);
        return state_check(state, false);
    }
    /* Without this entry it is only not shared. */
    HASH_ADD(by_content, state->environments_by_content, variables, variables.size, environment);
    state->environment_bytes += variables.size;
    return true;
}

static void drop(struct state *state, struct environment *environment)
{
    state->environment_bytes -= environment->size;
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): only the last one frees the table
    HASH_DEL(state->environments, environment);
    if (environment->by_content.tbl)
        HASH_DELETE(by_content, state->environments_by_content, environment);
    free(environment);
}

void environment_release(struct state *state, struct environment *environment)
{
    if (environment && --environment->jobs == 0)
        drop(state, environment);
}

void environments_drop_unused(struct state *state)
{
    struct environment *environment, *following;

    HASH_ITER (hh, state->environments, environment, following)
        if (environment->jobs == 0)
            drop(state, environment);
}
