#include "dispatcher/state/attempt.h"

struct attempt *attempts_find(const struct state *state, uint64_t id)
{
    struct attempt *attempt = NULL;

    if (id > 0)
        HASH_FIND(hh, state->attempts, &id, sizeof id, attempt);
    return attempt;
}

bool attempt_emit(const struct attempt *attempt, const void *message)
{
    return state_emit(attempt->job->state, attempt->job, NULL, attempt->id, message);
}

bool attempt_holds_room(const struct attempt *attempt)
{
    return attempt->stage != ATTEMPT_COLLECTING;
}

struct string_list attempt_variables(const struct attempt *attempt)
{
    return (struct string_list){attempt->variables, attempt->variables_size};
}

const struct task *attempt_task(const struct attempt *attempt)
{
    return tasks_at(&attempt->job->tasks, attempt->index);
}

Pb__Placement placement_message(struct placement placement)
{
    return (Pb__Placement){MESSAGE(placement), .weight = placement.weight, .cause = placement.cause,
                           .blind = placement.blind};
}

struct placement placement_of(const Pb__Placement *message)
{
    return message ? (struct placement){message->weight, (uint8_t)message->cause, message->blind}
                   : (struct placement){0};
}

struct record record_of(const Pb__Event *event)
{
    const Pb__Record *record = event->record;

    return (struct record){.attempt = event->attempt,
                           .start = record->start,
                           .seconds = (float)record->seconds,
                           .index = record->index,
                           .code = record->code,
                           .placement = placement_of(record->placement),
                           .outcome = (uint8_t)record->outcome,
                           .kind = (uint8_t)record->kind};
}
