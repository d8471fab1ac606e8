#include "dispatcher/state/user.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "dispatcher/state/experience.h"

enum { USUAL_MOST_JOBS = 2 * 1000 * 1000 };

struct user *users_find(const struct state *state, const char *name)
{
    struct user *user;

    HASH_FIND(hh, state->users, name, strnlen(name, USER_NAME_SIZE - 1), user);
    return user;
}

struct user *users_find_or_add(struct state *state, const char *name)
{
    struct user *user = users_find(state, name);

    if (user || !(user = state_alloc(state, sizeof *user)))
        return user;
    user->state = state;
    user->is_root = strcmp(name, "root") == 0;
    snprintf(user->name, sizeof user->name, "%s", name);
    HASH_ADD_STR(state->users, name, user);
    if (state_check(state, !HASH_ADD_FAILED(user)))
        return user;
    free(user);
    return NULL;
}

void users_release(struct state *state)
{
    struct user *user = state->users;

    HASH_CLEAR(hh, state->users);
    for (struct user *following; user; user = following) {
        following = user->hh.next;
        job_index_release(&user->jobs);
        tallies_release(&user->tallies);
        experience_forget_user(user);
        free(user);
    }
}

double user_recent(const struct user *user)
{
    /* The part that has faded. expm1 keeps its precision over a moment of a long half-life. */
    double faded = -expm1(-M_LN2 * (user->state->now - user->recent_at) / user->state->half_life);

    return user->recent + faded * (user->slots - user->recent);
}

uint64_t user_output(const struct user *user)
{
    return user->output + user->archived_output;
}

void user_add_slots(struct user *user, double slots)
{
    user->recent = user_recent(user);
    user->recent_at = user->state->now;
    user->slots += slots;
}

bool caps_are_set(struct caps caps)
{
    return caps.slots || caps.jobs || caps.output || caps.seconds;
}

static uint64_t in_force(uint64_t own, uint64_t usual, uint64_t built_in)
{
    return own ? own : usual ? usual : built_in;
}

struct caps user_caps(const struct state *state, const struct user *user)
{
    const struct caps *usual = &state->default_caps, *own = user ? &user->caps : usual;

    return (struct caps){.slots = in_force(own->slots, usual->slots, CAP_NONE),
                         .jobs = in_force(own->jobs, usual->jobs, USUAL_MOST_JOBS),
                         .output = in_force(own->output, usual->output, CAP_NONE),
                         .seconds = in_force(own->seconds, usual->seconds, CAP_NONE)};
}
