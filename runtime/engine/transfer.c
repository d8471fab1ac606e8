/* Matching messages with receives, and the life of both kinds of transfer.
 *
 * A message goes straight into a receive that was waiting when its header came. Any other is kept,
 * and is matched once it is whole. A peer's messages come one after another, so order holds. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "engine/engine.h"

static void copy(void *to, const void *from, size_t size)
{
    if (size > 0)
        memcpy(to, from, size);
}

static struct message *message_create(const struct envelope *envelope)
{
    struct message *message = malloc(sizeof *message + envelope->size);

    if (message)
        message->envelope = *envelope;
    return message;
}

struct message *inbox_find(const struct engine *engine, const struct envelope *wanted)
{
    bool any = wanted->member == NO_MEMBER;
    struct message *message = any ? engine->inbox : engine->peers.items[wanted->member]->inbox;

    while (message && !envelope_matches(wanted, &message->envelope))
        message = any ? message->next : message->peer_next;
    return message;
}

void inbox_remove(struct engine *engine, struct message *message)
{
    DL_DELETE(engine->inbox, message);
    DL_DELETE2(engine->peers.items[message->envelope.member]->inbox, message, peer_prev, peer_next);
}

static int misfit(const struct transfer *receive, const struct envelope *message)
{
    if (receive->envelope.type != message->type && receive->envelope.type != VAGUS_BYTE)
        return EBADMSG;
    return message->size > receive->envelope.size ? EMSGSIZE : 0;
}

static void end_receive(struct transfer *receive, const struct envelope *message, int failure)
{
    if (MACHINE_IS_BIG_ENDIAN && !failure)
        type_swap(receive->data, message->size, receive->envelope.type);
    if (!failure && receive->envelope.type == VAGUS_BYTE) {
        receive->envelope = *message;
        receive->envelope.type = VAGUS_BYTE;
    } else {
        receive->envelope = *message;
    }
    receive->failure = failure;
    receive->stage = TRANSFER_ENDED;
}

/* The first receive that can take the message. Those before it that match but cannot, fail. */
static struct transfer *find_receive(struct engine *engine, const struct envelope *message)
{
    struct transfer *receive, *following;

    DL_FOREACH_SAFE (engine->receives, receive, following) {
        if (receive->stage != TRANSFER_WAITING || !envelope_matches(&receive->envelope, message))
            continue;

        int failure = misfit(receive, message);
        if (!failure)
            return receive;
        DL_DELETE(engine->receives, receive);
        end_receive(receive, message, failure);
    }
    return NULL;
}

static void deliver(struct engine *engine, struct message *message)
{
    struct transfer *receive = find_receive(engine, &message->envelope);

    if (receive) {
        DL_DELETE(engine->receives, receive);
        copy(receive->data, message->data, message->envelope.size);
        end_receive(receive, &message->envelope, 0);
        free(message);
    } else {
        DL_APPEND(engine->inbox, message);
        DL_APPEND2(engine->peers.items[message->envelope.member]->inbox, message, peer_prev,
                   peer_next);
    }
}

static void take_from_inbox(struct engine *engine, struct transfer *receive,
                            struct message *message)
{
    int failure = misfit(receive, &message->envelope);

    if (!failure)
        copy(receive->data, message->data, message->envelope.size);
    end_receive(receive, &message->envelope, failure);
    if (!failure) {
        inbox_remove(engine, message);
        free(message);
    }
}

void transfer_receive(struct engine *engine, struct transfer *receive)
{
    struct message *message = inbox_find(engine, &receive->envelope);

    if (message)
        take_from_inbox(engine, receive, message);
    else
        DL_APPEND(engine->receives, receive);
}

int arrival_begin(struct engine *engine, struct arrival *arrival, struct peer *source)
{
    arrival->receive = find_receive(engine, &arrival->envelope);
    if (arrival->receive) {
        arrival->receive->stage = TRANSFER_MOVING;
        arrival->receive->source = source;
        arrival->body = arrival->receive->data;
        return 0;
    }
    arrival->message = message_create(&arrival->envelope);
    if (!arrival->message)
        return -1;
    arrival->body = arrival->message->data;
    return 0;
}

void arrival_finish(struct engine *engine, struct arrival *arrival)
{
    if (arrival->receive) {
        DL_DELETE(engine->receives, arrival->receive);
        end_receive(arrival->receive, &arrival->envelope, 0);
    } else {
        deliver(engine, arrival->message);
    }
    *arrival = (struct arrival){0};
}

void arrival_abandon(struct engine *engine, struct arrival *arrival)
{
    struct transfer *receive = arrival->receive;

    /* A receive from any source goes back to waiting, and may have missed others meanwhile. */
    if (receive) {
        struct message *message = inbox_find(engine, &receive->envelope);

        receive->stage = TRANSFER_WAITING;
        if (message) {
            DL_DELETE(engine->receives, receive);
            take_from_inbox(engine, receive, message);
        }
    }
    free(arrival->message);
    *arrival = (struct arrival){0};
}

void transfer_end_send(struct peer *peer, struct transfer *send, int failure)
{
    DL_DELETE(peer->outbox, send);
    free(send->swapped);
    send->failure = failure;
    send->stage = TRANSFER_ENDED;
    if (send->orphan)
        free(send); // NOLINT(clang-analyzer-unix.Malloc): adopt allocates every orphan
}

static int send_to_self(struct engine *engine, const struct transfer *send)
{
    struct message *message = message_create(&send->envelope);

    if (!message)
        return ENOMEM;
    copy(message->data, send->swapped ? send->swapped : send->data, send->envelope.size);
    deliver(engine, message);
    return 0;
}

static bool put_in_wire_order(struct transfer *send)
{
    if (!MACHINE_IS_BIG_ENDIAN || type_width(send->envelope.type) == 1 || send->envelope.size == 0)
        return true;
    send->swapped = malloc(send->envelope.size);
    if (!send->swapped)
        return false;
    memcpy(send->swapped, send->data, send->envelope.size);
    type_swap(send->swapped, send->envelope.size, send->envelope.type);
    return true;
}

void transfer_send(struct engine *engine, struct transfer *send)
{
    struct peer *peer = engine->peers.items[send->envelope.member];

    send->sending = true;
    DL_APPEND(peer->outbox, send);
    if (peer->fate != FATE_ALIVE) {
        transfer_end_send(peer, send, EHOSTDOWN);
    } else if (!put_in_wire_order(send)) {
        transfer_end_send(peer, send, ENOMEM);
    } else if (peer->member == engine->self) {
        transfer_end_send(peer, send, send_to_self(engine, send));
    } else if (peer->line == LINE_OPEN && peer->outbox == send) {
        line_write(engine, peer);
    } else if (peer->line == LINE_NONE) {
        peer->line = LINE_ASKED;
        engine_tell(engine, KEEPER_CONNECT, peer->member);
    }
}

/* Replaces a send with a copy of its unsent part, so that the caller may reuse the buffer. Without
 * memory for the copy the peer would get half a message, so the connection is broken instead. */
static void adopt(struct engine *engine, struct transfer *send)
{
    struct peer *peer = engine->peers.items[send->envelope.member];
    size_t skipped = send->sent > HEADER_SIZE ? send->sent - HEADER_SIZE : 0;
    size_t rest = send->envelope.size - skipped;
    struct transfer *orphan = malloc(sizeof *orphan + rest);

    if (orphan) {
        *orphan = *send;
        orphan->orphan = true;
        orphan->swapped = NULL;
        orphan->data = (uint8_t *)(orphan + 1);
        orphan->envelope.size = rest;
        orphan->sent -= skipped;
        if (rest > 0)
            memcpy(orphan->data, (send->swapped ? send->swapped : send->data) + skipped, rest);
        DL_APPEND_ELEM(peer->outbox, send, orphan);
    } else {
        line_break(engine, peer);
    }
    if (send->stage != TRANSFER_ENDED)
        transfer_end_send(peer, send, 0);
}

void transfer_post(struct engine *engine, struct envelope envelope, const void *data)
{
    struct transfer send = {.envelope = envelope, .data = (uint8_t *)data};

    transfer_send(engine, &send);
    if (send.stage != TRANSFER_ENDED)
        adopt(engine, &send);
}

/* For a receive that is withdrawn in the middle of a message: copies the part that has come into a
 * new message for the inbox, where the rest will be put too. */
static void divert(struct engine *engine, struct peer *source)
{
    struct arrival *arrival = &source->arrival;

    arrival->receive = NULL;
    arrival->message = message_create(&arrival->envelope);
    if (!arrival->message) {
        line_break(engine, source);
        return;
    }
    copy(arrival->message->data, arrival->body, arrival->received);
    arrival->body = arrival->message->data;
}

bool transfer_withdraw(struct engine *engine, struct transfer *transfer)
{
    bool moving = transfer->stage == TRANSFER_MOVING;

    if (transfer->sending) {
        if (moving)
            adopt(engine, transfer);
        else
            transfer_end_send(engine->peers.items[transfer->envelope.member], transfer, 0);
        return !moving;
    }
    DL_DELETE(engine->receives, transfer);
    transfer->stage = TRANSFER_ENDED;
    if (moving)
        divert(engine, transfer->source);
    return true;
}
