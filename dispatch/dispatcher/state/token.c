#include "dispatcher/state/token.h"

#include <math.h>
#include <utlist.h>

#include "dispatcher/state/apply.h"

struct token *tokens_find(const struct state *state, uint64_t id)
{
    struct token *token;

    LL_SEARCH_SCALAR(state->tokens, token, id, id);
    return token && state->time < token->expires ? token : NULL;
}

size_t tokens_count(const struct state *state)
{
    size_t count = 0;

    for (const struct token *token = state->tokens; token; token = token->next)
        count += state->time < token->expires;
    return count;
}

static void drop_those_ending_by(struct state *state, double time)
{
    for (struct token **link = &state->tokens, *token; (token = *link);) {
        if (token->expires > time) {
            link = &token->next;
            continue;
        }
        *link = token->next;
        pack_release(&token->names);
        free(token);
    }
}

void tokens_release(struct state *state)
{
    drop_those_ending_by(state, INFINITY);
}

bool apply_token(struct state *state, struct change *change)
{
    const Pb__Token *event = change->event->token;

    if (event->id == 0) {
        tokens_release(state);
        return true;
    }
    drop_those_ending_by(state, state->time);

    struct token *token = tokens_find(state, event->id);
    if (!token && event->expires > state->time && (token = state_alloc(state, sizeof *token))) {
        *token = (struct token){.id = event->id, .expires = event->expires, .most = event->most};
        LL_PREPEND(state->tokens, token);
    }
    for (size_t i = 0; token && i < event->n_names; i++)
        if (!string_list_has(string_list_of(&token->names), event->names[i]))
            string_list_add(&token->names, event->names[i]);
    return token && state_check(state, !token->names.failed);
}
