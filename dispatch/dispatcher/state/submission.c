#include "dispatcher/state/submission.h"

#include "dispatcher/state/environment.h"

static uint64_t share_environment(struct state *state, uint64_t job, ProtobufCBinaryData variables)
{
    struct string_list list = message_strings(variables);

    if (list.size == 0)
        return 0;

    const struct environment *known = environments_find_equal(state, list);
    if (known)
        return known->id;
    state_emit(state, NULL, NULL, 0,
               &(Pb__Environment){MESSAGE(environment), .id = job, .variables = variables});
    return job;
}

struct job *submission_enter(struct state *state, uint64_t id, Pb__Submitted submitted)
{
    Pb__JobSpec bare = *submitted.spec;
    Pb__Event event = {MESSAGE(event), .time = state->time, .clock = state->now, .job = id};

    submitted.environment = share_environment(state, id, bare.environment);
    submitted.spec = &bare;
    bare.environment.len = 0;
    message_enclose(&event, &submitted);
    return state_apply(state, &event) ? jobs_find(state, id) : NULL;
}

bool submission_add_task(struct job *job, uint32_t number)
{
    Pb__Task *task = &(Pb__Task){MESSAGE(task), .number = number};

    return job_emit(
        job, &(Pb__Tasks){MESSAGE(tasks), .first = job->tasks.count, .n_tasks = 1, .tasks = &task});
}
