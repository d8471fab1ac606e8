#include "dispatcher/state/attempt.h"

#include <math.h>

struct attempt *attempts_find(const struct state *state, uint64_t id)
{
    struct attempt *attempt = NULL;

    if (id > 0)
        HASH_FIND(hh, state->attempts, &id, sizeof id, attempt);
    return attempt;
}

void attempt_free(struct attempt *attempt)
{
    if (attempt)
        free(attempt->curve);
    free(attempt);
}

bool attempt_emit(const struct attempt *attempt, const void *message)
{
    return state_emit(attempt->job->state, attempt->job, NULL, attempt->id, message);
}

bool attempt_holds_room(const struct attempt *attempt)
{
    return attempt->stage != ATTEMPT_COLLECTING;
}

unsigned attempt_slots(const struct attempt *attempt)
{
    bool has_node = attempt->job->needs->exclusive && job_is_movable(attempt->job);

    return attempt->borrowed + (has_node ? (unsigned)attempt->share : attempt->slots);
}

bool attempt_only_holds(const struct attempt *attempt)
{
    return attempt->job->terms.flags & JOB_ALLOCATION && attempt->index > 0;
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
    return (Pb__Placement){MESSAGE(placement),
                           .weight = placement.weight,
                           .cause = placement.cause,
                           .blind = placement.blind,
                           .share = placement.share,
                           .memory = (uint64_t)placement.memory,
                           .evidence = placement.evidence,
                           .whole_node = placement.whole_node,
                           .witnesses = placement.witnesses};
}

struct placement placement_of(const Pb__Placement *message)
{
    if (!message)
        return (struct placement){0};
    return (struct placement){.weight = message->weight,
                              .share = (float)share_of(message->share),
                              .memory = fminf((float)message->memory, 0x1p50F),
                              .cause = (uint8_t)message->cause,
                              .blind = message->blind,
                              .whole_node = message->whole_node,
                              .evidence = (uint8_t)message->evidence,
                              .witnesses = (uint8_t)message->witnesses};
}

struct rank_end rank_end_of(const Pb__RankEnded *message)
{
    if (!message || (message->outcome > TASK_SIGNALLED && message->outcome != TASK_ABORTED))
        return (struct rank_end){0};
    return (struct rank_end){.number = (uint16_t)message->rank,
                             .outcome = (uint8_t)message->outcome,
                             .known = true,
                             .follows = message->follows,
                             .code = (uint8_t)message->code};
}

Pb__RankEnded *rank_end_message(struct rank_end end, Pb__RankEnded *storage)
{
    *storage = (Pb__RankEnded){MESSAGE(rank_ended), .rank = end.number, .outcome = end.outcome,
                               .code = end.code, .follows = end.follows};
    return end.known ? storage : NULL;
}

struct record record_of(const Pb__Event *event)
{
    const Pb__Record *record = event->record;

    return (struct record){.attempt = event->attempt,
                           .start = record->start,
                           .seconds = (float)record->seconds,
                           .index = record->index,
                           .code = record->code,
                           .use = use_of(record->use),
                           .placement = placement_of(record->placement),
                           .share = (float)share_of(record->share),
                           .rank = rank_end_of(record->rank),
                           .outcome = (uint8_t)record->outcome,
                           .kind = (uint8_t)record->kind,
                           .move_cause = (uint8_t)record->move_cause};
}
