#include "dispatcher/state/experience.h"

#include <math.h>
#include <string.h>
#include <zlib.h>

#include "dispatcher/state/apply.h"

/* Of each user. */
enum { MOST_PROFILES = 1000, MOST_PRECEDENTS = 20000 };

/* A task below both is not worth remembering by itself. */
static const double NOTABLE_SECONDS = 0.05, NOTABLE_MEMORY = 16 << 20;

static void add_finished(struct experience *experience, struct observation observation)
{
    if (experience->finished_count == EXPERIENCE_FINISHED)
        memmove(experience->finished, experience->finished + 1,
                --experience->finished_count * sizeof observation);
    experience->finished[experience->finished_count++] = observation;
}

void experience_destroy(struct experience *experience)
{
    if (experience)
        free(experience->packing);
    free(experience);
}

/* ---- Profiles ---- */

static struct profile *find_profile(const struct user *user, const char *name)
{
    struct profile *profile;

    HASH_FIND_STR(user->profiles, name, profile);
    return profile;
}

struct profile *profile_of(const struct job *job)
{
    return find_profile(job->user, job->name);
}

static void keep_profile(struct user *user, struct profile *profile)
{
    HASH_ADD_STR(user->profiles, name, profile);
    state_check(user->state, !HASH_ADD_FAILED(profile));
}

/* Attempts point to theirs, so one that is in use goes to the back instead. */
static void trim_profiles(struct user *user)
{
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the first round took its own out of the table
    for (int i = 0; i < 2 && HASH_COUNT(user->profiles) >= MOST_PROFILES; i++) {
        struct profile *oldest = user->profiles;

        HASH_DEL(user->profiles, oldest);
        if (oldest->experience.attempts == 0)
            experience_destroy(&oldest->experience); /* its first member */
        else
            keep_profile(user, oldest);
    }
}

/* Finds or adds it, as the most recently used. NULL for lack of memory. */
static struct profile *touch_profile(struct user *user, const char *name)
{
    struct profile *profile = find_profile(user, name);

    if (profile && !profile->hh.next)
        return profile;
    if (profile) {
        HASH_DEL(user->profiles, profile);
    } else {
        trim_profiles(user);
        if (!(profile = state_alloc(user->state, sizeof *profile + strlen(name) + 1)))
            return NULL;
        memcpy(profile->name, name, strlen(name) + 1);
    }
    keep_profile(user, profile);
    return profile;
}

struct experience *experience_of(const struct job *job)
{
    struct profile *profile = job->experience ? NULL : profile_of(job);

    return profile ? &profile->experience : job->experience;
}

/* ---- Precedents ---- */

/* An array's tasks may differ by nothing but their numbers. */
static uint32_t identity_of(const struct job *job, uint32_t index)
{
    struct string_list arguments = tasks_arguments(&job->tasks, index);

    if (arguments.size == 0)
        return job->identity + tasks_at(&job->tasks, index)->number;
    return (uint32_t)crc32_z(job->identity, (const Bytef *)arguments.bytes, arguments.size);
}

static struct precedent *find_precedent(const struct user *user, uint32_t identity)
{
    struct precedent *precedent;

    HASH_FIND(hh, user->precedents, &identity, sizeof identity, precedent);
    return precedent;
}

const struct observation *precedent_of(const struct job *job, uint32_t index)
{
    const struct precedent *precedent = job->user->precedents && index < job->tasks.count
                                            ? find_precedent(job->user, identity_of(job, index))
                                            : NULL;

    return precedent ? &precedent->observation : NULL;
}

static void set_precedent(struct user *user, uint32_t identity, struct observation observation)
{
    struct precedent *precedent = find_precedent(user, identity);

    if (!precedent && observation.seconds < NOTABLE_SECONDS &&
        observation.peak_memory < NOTABLE_MEMORY)
        return;
    if (!precedent && HASH_COUNT(user->precedents) == MOST_PRECEDENTS)
        precedent = user->precedents;
    if (precedent)
        HASH_DEL(user->precedents, precedent);
    else if (!(precedent = state_alloc(user->state, sizeof *precedent)))
        return;
    *precedent = (struct precedent){.identity = identity, .observation = observation};
    HASH_ADD(hh, user->precedents, identity, sizeof identity, precedent);
    state_check(user->state, !HASH_ADD_FAILED(precedent));
}

void experience_forget_user(struct user *user)
{
    struct precedent *precedent = user->precedents;
    struct profile *profile = user->profiles;

    HASH_CLEAR(hh, user->precedents);
    for (struct precedent *following; precedent; precedent = following) {
        following = precedent->hh.next;
        free(precedent);
    }
    HASH_CLEAR(hh, user->profiles);
    for (struct profile *following; profile; profile = following) {
        following = profile->hh.next;
        experience_destroy(&profile->experience);
    }
}

/* ---- Learning ---- */

/* The attempt's entry, or else a free one, or else the one with the least memory. */
static struct running_observation *entry_for(struct experience *experience, uint64_t attempt)
{
    struct running_observation *least = experience->running;

    for (uint32_t i = 0; i < experience->running_count; i++) {
        if (experience->running[i].attempt == attempt)
            return &experience->running[i];
        if (experience->running[i].so_far.peak_memory < least->so_far.peak_memory)
            least = &experience->running[i];
    }
    if (experience->running_count == EXPERIENCE_RUNNING)
        return least;
    experience->running[experience->running_count] = (struct running_observation){0};
    return &experience->running[experience->running_count++];
}

static void forget_running(struct experience *experience, uint64_t attempt)
{
    for (uint32_t i = 0; i < experience->running_count; i++)
        if (experience->running[i].attempt == attempt)
            experience->running[i] = experience->running[--experience->running_count];
}

void experience_note_room(struct attempt *attempt, int sign)
{
    struct job *job = attempt->job;

    if (sign > 0 && attempt->slots > 0) {
        if (!job->experience && job->tasks.count > 1)
            job->experience = state_alloc(job->state, sizeof *job->experience);

        struct profile *profile = job->experience ? NULL : touch_profile(job->user, job->name);
        attempt->experience = profile ? &profile->experience : job->experience;
    }
    if (!attempt->experience)
        return;
    attempt->experience->attempts += sign;
    if (sign < 0) {
        forget_running(attempt->experience, attempt->id);
        attempt->experience = NULL;
    }
}

static struct observation observe(const struct use *use, double seconds, const struct task *task)
{
    return (struct observation){.seconds = (float)seconds,
                                .cpu_seconds = use->cpu_seconds,
                                .wait_seconds = use->wait_seconds,
                                .peak_memory = (float)use->peak_memory,
                                .peak_at = use->peak_at,
                                .size = task->size};
}

void experience_note_running(const struct attempt *attempt)
{
    if (!attempt->experience)
        return;

    struct running_observation *entry = entry_for(attempt->experience, attempt->id);
    struct observation so_far = observe(&attempt->use, attempt->seconds, attempt_task(attempt));
    if (entry->attempt == attempt->id || so_far.peak_memory >= entry->so_far.peak_memory)
        *entry = (struct running_observation){attempt->id, so_far};
}

void experience_note_success(struct job *job, const struct record *record)
{
    struct observation observation =
        observe(&record->use, record->seconds, tasks_at(&job->tasks, record->index));
    struct profile *profile = touch_profile(job->user, job->name);

    if (profile)
        add_finished(&profile->experience, observation);
    if (job->experience)
        add_finished(job->experience, observation);
    set_precedent(job->user, identity_of(job, record->index), observation);
}

/* ---- After a compaction ---- */

Pb__Observation observation_message(const struct observation *observation, uint32_t identity)
{
    return (Pb__Observation){MESSAGE(observation),
                             .identity = identity,
                             .seconds = observation->seconds,
                             .cpu_seconds = observation->cpu_seconds,
                             .wait_seconds = observation->wait_seconds,
                             .peak_memory = observation->peak_memory,
                             .peak_at = observation->peak_at,
                             .size = observation->size};
}

static float amount(float value)
{
    return fminf(fmaxf(value, 0), 0x1p50F);
}

static struct observation observation_of(const Pb__Observation *message)
{
    return (struct observation){amount(message->seconds),      amount(message->cpu_seconds),
                                amount(message->wait_seconds), amount(message->peak_memory),
                                amount(message->peak_at),      amount(message->size)};
}

bool apply_profile(struct state *state, struct change *change)
{
    const Pb__Profile *event = change->event->profile;
    struct user *user = users_find_or_add(state, text_of(event->user));
    struct profile *profile = user ? touch_profile(user, text_of(event->name)) : NULL;

    if (!profile)
        return false;
    profile->experience.finished_count = 0;
    for (size_t i = 0; i < event->n_observations; i++)
        add_finished(&profile->experience, observation_of(event->observations[i]));
    return true;
}

bool apply_precedents(struct state *state, struct change *change)
{
    const Pb__Precedents *event = change->event->precedents;
    struct user *user = users_find_or_add(state, text_of(event->user));

    for (size_t i = 0; user && i < event->n_observations; i++)
        set_precedent(user, event->observations[i]->identity,
                      observation_of(event->observations[i]));
    return user;
}
