/* Carries requests from a job's tasks to its courier, the one client that serves them, and the
 * replies back. None of this is journalled: after a restart a task asks again. */
#include <errno.h>
#include <string.h>

#include "dispatcher/clients/session.h"
#include "dispatcher/state/settle.h"

/* A task asks for little at a time, so more than this was never asked for. */
enum { MOST_UNREAD_REPLIES = 32 << 20 };

static struct session *courier_of(const struct job *job)
{
    struct session *session = job->sessions;

    while (session && session->relay.role != RELAY_COURIER)
        session = session->next;
    return session;
}

static void order_delivery(const struct attempt *attempt, bool counts)
{
    const struct session *courier = courier_of(attempt->job);

    if (courier)
        session_send(courier,
                     &(Pb__Deliver){MESSAGE(deliver), .attempt = attempt->id, .counts = counts});
}

static void appoint(struct session *session)
{
    session->relay.role = RELAY_COURIER;
    for (const struct attempt *attempt = session->job->attempts; attempt;
         attempt = attempt->job_next)
        if (attempt->delivery == DELIVERY_ORDERED)
            order_delivery(attempt, true);
}

/* Not an administrator, who would read and write another's files with their own rights. */
static void take_offer(struct session *session)
{
    if (!session->job || strcmp(session->user, session->job->user->name) != 0 ||
        session->relay.role != RELAY_NONE)
        return;
    session->relay.role = RELAY_STANDBY;
    if (!courier_of(session->job))
        appoint(session);
}

static int take_request(struct session *session, Pb__TaskRequest request, struct error *error)
{
    const struct attempt *attempt = attempts_find(session->clients->state, session->ticket_attempt);
    struct session *courier = attempt ? courier_of(attempt->job) : NULL;

    if (!attempt)
        return error_set(error, EACCES, "the task has been given up");
    if (!courier)
        return error_set(error, ENXIO, "no client serves the job");
    request.sender = session->id;
    request.attempt = attempt->id;
    request.number = attempt_task(attempt)->number;
    request.arguments = message_of_strings(tasks_arguments(&attempt->job->tasks, attempt->index));
    request.node = attempt->node->name;
    session_send(courier, &request);
    session->relay.courier = courier->id;
    courier->relay.was_asked = true;
    if (link_backlog(courier->link) > WIRE_BACKLOG && !session->relay.held_up) {
        session->relay.held_up = array_push(&courier->relay.holding_up, session->id) == 0;
        session_await_drain(courier);
    }
    return 0;
}

static void take_reply(const struct session *courier, const Pb__TaskReply *reply)
{
    struct session *asker = clients_find(courier->clients, reply->sender);

    if (!asker || asker->relay.courier != courier->id)
        return;
    if (link_backlog(asker->link) > MOST_UNREAD_REPLIES)
        session_refuse(asker, EPROTO, "the task does not read its replies");
    else
        session_send(asker, reply);
}

static void take_delivered(const struct session *session, const Pb__Delivered *delivered)
{
    struct attempt *attempt = attempts_find(session->clients->state, delivered->attempt);

    if (session->relay.role == RELAY_COURIER && attempt && attempt->job == session->job &&
        attempt_emit(attempt, delivered))
        settle_finished(attempt);
}

int relay_take(struct session *session, const Pb__Frame *frame, struct error *error)
{
    if (frame->kind_case == PB__FRAME__KIND_TASK_REQUEST)
        return take_request(session, *frame->task_request, error);
    if (frame->kind_case == PB__FRAME__KIND_TASK_REPLY)
        take_reply(session, frame->task_reply);
    else if (frame->kind_case == PB__FRAME__KIND_DELIVERED)
        take_delivered(session, frame->delivered);
    else
        take_offer(session);
    return 0;
}

void relay_continue(struct session *courier)
{
    ARRAY_EACH (id, &courier->relay.holding_up) {
        struct session *asker = clients_find(courier->clients, *id);

        if (asker) {
            asker->relay.held_up = false;
            session_pause_if_busy(asker);
        }
    }
    courier->relay.holding_up.count = 0;
}

void relay_note_session_closed(struct session *session)
{
    struct session *next = session->job ? session->job->sessions : NULL;

    if (session->relay.role != RELAY_COURIER)
        return;
    relay_continue(session);
    array_release(&session->relay.holding_up);
    session->relay.role = RELAY_NONE;
    if (session->relay.was_asked)
        for (struct session *asker = session->clients->trunks; asker; asker = asker->next_trunk)
            if (asker->relay.courier == session->id)
                session_refuse(asker, EAGAIN, "the job's client has gone");
    while (next && next->relay.role != RELAY_STANDBY)
        next = next->next;
    if (next)
        appoint(next);
}

/* An attempt that was cancelled counts, and yet nothing waits for its files. */
void relay_hear(const struct change *change)
{
    const struct attempt *attempt = change->attempt;

    if (change->event->kind_case == PB__EVENT__KIND_DELIVER)
        order_delivery(attempt, true);
    else if (change->event->kind_case == PB__EVENT__KIND_RECORD && attempt &&
             attempt->delivery < DELIVERY_ORDERED &&
             (attempt->delivery == DELIVERY_DUE || attempt->tally->copies))
        order_delivery(attempt, attempt->delivery == DELIVERY_DUE &&
                                    change->event->record->kind == RECORD_RESULT);
}
