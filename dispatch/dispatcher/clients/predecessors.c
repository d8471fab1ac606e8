#include "dispatcher/clients/predecessors.h"

#include "dispatcher/store/history.h"

bool predecessors_are_in_state(const struct state *state, const Pb__JobSpec *spec)
{
    for (size_t i = 0; i < job_spec_count_dependencies(spec); i++)
        if (!jobs_find(state, job_spec_dependency(spec, i).job))
            return false;
    return true;
}

static void read_successes(struct sql *sql, uint64_t id, number_ranges *successes)
{
    struct state *state = state_create(USUAL_HALF_LIFE_SECONDS);

    if (state)
        history_load(sql, id, state);

    struct job *job = state ? jobs_find(state, id) : NULL;
    if (!job || after_list_successes(job, successes) < 0)
        sql_fail(sql, "out of memory");
    state_destroy(state);
}

void predecessors_read(predecessor_list *list, struct sql *sql, const Pb__JobSpec *spec)
{
    for (size_t i = 0; i < list->count; i++) {
        struct dependency dependency = job_spec_dependency(spec, i);

        list->items[i].ended_as = history_state_of(sql, dependency.job);
        if (dependency.on == AFTER_EACH && list->items[i].ended_as > JOB_DONE)
            read_successes(sql, dependency.job, &list->items[i].successes);
    }
}

void predecessors_release(predecessor_list *list)
{
    ARRAY_EACH (predecessor, list)
        array_release(&predecessor->successes);
    array_release(list);
}

static int add_successes(Pb__Submitted *submitted, const number_ranges *ranges, struct arena *arena)
{
    Pb__Successes *successes = arena_alloc(arena, sizeof *successes);

    if (!submitted->successes)
        submitted->successes = arena_alloc(arena, JOB_MAX_AFTER_EACH * sizeof(Pb__Successes *));
    if (!successes || !submitted->successes)
        return -1;
    *successes =
        (Pb__Successes){MESSAGE(successes), .n_ranges = ranges->count, .ranges = ranges->items};
    submitted->successes[submitted->n_successes++] = successes;
    return 0;
}

int predecessors_tell(const predecessor_list *list, const struct session *session,
                      Pb__Submitted *submitted, struct arena *arena, struct error *error)
{
    for (size_t i = 0; i < list->count; i++) {
        struct dependency dependency = job_spec_dependency(submitted->spec, i);
        const struct predecessor *earlier = &list->items[i];

        if (earlier->ended_as == JOB_WAITING &&
            !jobs_find(session->clients->state, dependency.job)) {
            session_no_such_job(session, dependency.job, error);
            return error_prefix(error, "--after: ");
        }
        if (earlier->ended_as == JOB_WAITING || after_is_met(dependency.on, earlier->ended_as))
            continue;
        if (dependency.on != AFTER_EACH) {
            submitted->failed_predecessor = dependency.job;
            submitted->predecessor_state = earlier->ended_as;
        } else if (add_successes(submitted, &earlier->successes, arena) < 0) {
            return error_no_memory(error);
        }
    }
    return 0;
}
