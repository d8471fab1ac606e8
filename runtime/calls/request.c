#include "calls/request.h"

#include <errno.h>

int check_items(const void *data, size_t count, enum vagus_type type, size_t *size)
{
    size_t width = type_width(type);

    *size = count * width;
    if (width == 0)
        return error_set(last_error(), EINVAL, "%d is not a vagus_type", (int)type);
    if (count > MOST_MESSAGE_SIZE || *size > MOST_MESSAGE_SIZE)
        return error_set(last_error(), EMSGSIZE,
                         "%zu items of %s are more than a message holds, which is %llu bytes",
                         count, type_name(type), MOST_MESSAGE_SIZE);
    if (!data && count > 0)
        return error_set(last_error(), EINVAL, "the buffer for %zu items is NULL", count);
    return 0;
}

int check_rank(const struct vagus_group *group, int rank)
{
    if (rank >= 0 && rank < group->size)
        return 0;
    return error_set(last_error(), EINVAL, "there is no rank %d in a group of %d", rank,
                     group->size);
}

bool buffers_overlap(const void *one, size_t one_size, const void *other, size_t other_size)
{
    return (uintptr_t)one < (uintptr_t)other + other_size &&
           (uintptr_t)other < (uintptr_t)one + one_size;
}

void request_start(struct vagus_request *request, struct vagus_group *group, bool sending, int rank,
                   int tag, const void *data, size_t size, enum vagus_type type)
{
    uint32_t member = rank < 0 ? NO_MEMBER : group->members[rank].peer->member;

    *request = (struct vagus_request){
        group,
        {.envelope = {member, group->context, tag, type, size}, .data = (uint8_t *)data},
        .null = rank == VAGUS_NULL_RANK};
    if (request->null)
        request->transfer.stage = TRANSFER_ENDED;
    else if (sending)
        transfer_send(group->engine, &request->transfer);
    else
        transfer_receive(group->engine, &request->transfer);
}

bool source_is_gone(struct vagus_group *group, uint32_t *member)
{
    if (*member != NO_MEMBER)
        return group->engine->peers.items[*member]->fate != FATE_ALIVE;
    for (int rank = 0; group->unreported > 0 && rank < group->size; rank++) {
        struct group_member *other = &group->members[rank];

        if (other->peer->fate == FATE_LOST && !other->reported) {
            other->reported = true;
            group->unreported--;
            *member = other->peer->member;
            return true;
        }
    }
    return group->gone >= group->size - 1;
}

bool request_settle(struct vagus_request *request)
{
    struct transfer *transfer = &request->transfer;
    uint32_t member = transfer->envelope.member;

    if (transfer->stage == TRANSFER_ENDED)
        return true;

    bool broken = transfer->envelope.tag == TAG_COLLECTIVE && request->group->broken;
    if (!broken && (transfer->stage == TRANSFER_MOVING || !source_is_gone(request->group, &member)))
        return false;
    transfer_withdraw(request->group->engine, transfer);
    transfer->envelope.member = member;
    transfer->envelope.size = 0;
    transfer->failure = EHOSTDOWN;
    return true;
}

bool request_await(struct vagus_request *request, double deadline)
{
    struct engine *engine = request->group->engine;
    uint32_t member = request->transfer.envelope.member;
    struct peer *likely = member == NO_MEMBER ? NULL : engine->peers.items[member];

    for (bool in_time = true; !request_settle(request);
         in_time = engine_progress(engine, likely, deadline))
        if (!in_time)
            return false;
    return true;
}

void request_abandon(struct vagus_request *request)
{
    int saved_errno = errno;

    if (request->transfer.stage != TRANSFER_ENDED)
        transfer_withdraw(request->group->engine, &request->transfer);
    errno = saved_errno;
}

void describe_nothing(enum vagus_type type, struct vagus_status *status)
{
    if (status)
        *status = (struct vagus_status){VAGUS_NULL_RANK, VAGUS_ANY_TAG, type, 0};
}

void describe(const struct vagus_group *group, const struct envelope *envelope,
              struct vagus_status *status)
{
    if (status)
        *status = (struct vagus_status){
            .source = group_rank_of(group, envelope->member),
            .tag = envelope->tag,
            .type = envelope->type,
            .count = envelope->size / type_width(envelope->type),
        };
}

int fail_as_gone(const struct vagus_group *group, uint32_t member)
{
    if (member == NO_MEMBER)
        return error_set(last_error(), EHOSTDOWN, "no other rank of the group is left");

    const struct peer *peer = group->engine->peers.items[member];
    return error_set(last_error(), EHOSTDOWN, "rank %d%s%s is gone: %s",
                     group_rank_of(group, member), peer->node ? " on " : "",
                     peer->node ? peer->node : "", peer->why);
}

int request_outcome(const struct vagus_request *request, struct vagus_status *status)
{
    const struct envelope *envelope = &request->transfer.envelope;
    int failure = request->transfer.failure;

    if (request->null)
        describe_nothing(envelope->type, status);
    else
        describe(request->group, envelope, status);
    switch (failure) {
    case 0:
        return 0;
    case EHOSTDOWN:
        return fail_as_gone(request->group, envelope->member);
    case EMSGSIZE:
    case EBADMSG:
        return error_set(last_error(), failure,
                         "the message from rank %d has %zu items of %s, and the receive %s",
                         group_rank_of(request->group, envelope->member),
                         envelope->size / type_width(envelope->type), type_name(envelope->type),
                         failure == EMSGSIZE ? "has room for fewer" : "asks for another type");
    default:
        return error_no_memory(last_error());
    }
}
