/* The public calls between two ranks. */
#include <errno.h>
#include <stdlib.h>

#include "calls/request.h"

static int check_address(const struct vagus_group *group, bool sending, int rank, int tag)
{
    if (tag < 0 && (sending || tag != VAGUS_ANY_TAG))
        return error_set(last_error(), EINVAL, "the tag %d is negative", tag);
    if (rank == VAGUS_NULL_RANK || (!sending && rank == VAGUS_ANY_SOURCE))
        return 0;
    return check_rank(group, rank);
}

static int start(struct vagus_request *request, struct vagus_group *group, bool sending,
                 const void *data, size_t count, enum vagus_type type, int rank, int tag)
{
    size_t size;

    if (check_items(data, count, type, &size) < 0 || check_address(group, sending, rank, tag) < 0)
        return -1;
    request_start(request, group, sending, rank, tag, data, size, type);
    return 0;
}

static int time_out(const char *what, double timeout)
{
    return error_set(last_error(), ETIMEDOUT, "%s within %g s", what, timeout);
}

static int finish(struct vagus_request *request, double timeout, double deadline,
                  struct vagus_status *status)
{
    if (request_await(request, deadline))
        return request_outcome(request, status);
    if (!transfer_withdraw(request->group->engine, &request->transfer))
        return time_out("the message will arrive, but was not taken whole", timeout);
    return time_out(request->transfer.sending ? "the message was not taken" : "no message came",
                    timeout);
}

int vagus_send(struct vagus_group *group, const void *data, size_t count, enum vagus_type type,
               int destination, int tag)
{
    struct vagus_request request;

    if (start(&request, group, true, data, count, type, destination, tag) < 0)
        return -1;
    return finish(&request, group->timeout, deadline_after(group->timeout), NULL);
}

int vagus_recv(struct vagus_group *group, void *data, size_t count, enum vagus_type type,
               int source, int tag, double timeout, struct vagus_status *status)
{
    struct vagus_request request;

    if (start(&request, group, false, data, count, type, source, tag) < 0)
        return -1;
    return finish(&request, timeout, deadline_after(timeout), status);
}

int vagus_sendrecv(struct vagus_group *group, const void *out, size_t out_count,
                   enum vagus_type out_type, int destination, int out_tag, void *in,
                   size_t in_count, enum vagus_type in_type, int source, int in_tag, double timeout,
                   struct vagus_status *status)
{
    double deadline = deadline_after(timeout);
    struct vagus_request send, receive;
    size_t in_size;

    describe_nothing(in_type, status);
    if (check_items(in, in_count, in_type, &in_size) < 0 ||
        check_address(group, false, source, in_tag) < 0 ||
        start(&send, group, true, out, out_count, out_type, destination, out_tag) < 0)
        return -1;

    /* A receive that waits during the send saves a copy of what comes meanwhile. */
    bool early =
        !request_settle(&send) && !buffers_overlap(out, send.transfer.envelope.size, in, in_size);
    if (early)
        request_start(&receive, group, false, source, in_tag, in, in_size, in_type);
    if (finish(&send, timeout, deadline, NULL) < 0) {
        if (early && receive.transfer.stage == TRANSFER_ENDED && !receive.transfer.failure)
            request_outcome(&receive, status);
        else if (early)
            request_abandon(&receive);
        return -1;
    }
    if (!early)
        request_start(&receive, group, false, source, in_tag, in, in_size, in_type);
    return finish(&receive, timeout, deadline, status);
}

int vagus_probe(struct vagus_group *group, int source, int tag, double timeout,
                struct vagus_status *status)
{
    if (check_address(group, false, source, tag) < 0)
        return -1;
    if (source == VAGUS_NULL_RANK) {
        describe_nothing(VAGUS_BYTE, status);
        return 0;
    }

    struct peer *likely = source == VAGUS_ANY_SOURCE ? NULL : group->members[source].peer;
    struct envelope wanted = {likely ? likely->member : NO_MEMBER, group->context, .tag = tag};
    double deadline = deadline_after(timeout);

    for (bool in_time = true;; in_time = engine_progress(group->engine, likely, deadline)) {
        const struct message *message = inbox_find(group->engine, &wanted);

        if (message) {
            describe(group, &message->envelope, status);
            return 0;
        }
        if (source_is_gone(group, &wanted.member)) {
            describe(group, &wanted, status);
            return fail_as_gone(group, wanted.member);
        }
        if (!in_time)
            return time_out("no message came", timeout);
    }
}

static struct vagus_request *start_apart(struct vagus_group *group, bool sending, const void *data,
                                         size_t count, enum vagus_type type, int rank, int tag)
{
    struct vagus_request *request = malloc(sizeof *request);

    if (!request)
        error_no_memory(last_error());
    else if (start(request, group, sending, data, count, type, rank, tag) == 0)
        return request;
    free(request);
    return NULL;
}

struct vagus_request *vagus_isend(struct vagus_group *group, const void *data, size_t count,
                                  enum vagus_type type, int destination, int tag)
{
    return start_apart(group, true, data, count, type, destination, tag);
}

struct vagus_request *vagus_irecv(struct vagus_group *group, void *data, size_t count,
                                  enum vagus_type type, int source, int tag)
{
    return start_apart(group, false, data, count, type, source, tag);
}

int vagus_wait(struct vagus_request *request, double timeout, struct vagus_status *status)
{
    if (!request_await(request, deadline_after(timeout)))
        return time_out("the request did not end", timeout);

    int outcome = request_outcome(request, status);
    free(request);
    return outcome;
}

int vagus_wait_any(struct vagus_request *const *requests, int count, double timeout)
{
    double deadline = deadline_after(timeout);

    for (bool in_time = true;;) {
        struct engine *engine = NULL;

        for (int i = 0; i < count; i++) {
            if (requests[i] && request_settle(requests[i]))
                return i;
            if (requests[i])
                engine = requests[i]->group->engine;
        }
        if (!engine)
            return error_set(last_error(), EINVAL, "there is no request to wait for");
        if (!in_time)
            return time_out("no request ended", timeout);
        in_time = engine_progress(engine, NULL, deadline);
    }
}

int vagus_wait_all(struct vagus_request **requests, int count, double timeout,
                   struct vagus_status *statuses)
{
    double deadline = deadline_after(timeout);

    for (bool in_time = true;;) {
        struct engine *engine = NULL;
        bool failed = false;

        /* Backwards, so that of several errors the first request's is left standing. */
        for (int i = count; i-- > 0;) {
            if (!requests[i])
                continue;
            if (!request_settle(requests[i])) {
                engine = requests[i]->group->engine;
            } else if (request_outcome(requests[i], statuses ? &statuses[i] : NULL) < 0) {
                failed = true;
            } else {
                free(requests[i]);
                requests[i] = NULL;
            }
        }
        if (failed || !engine)
            return failed ? -1 : 0;
        if (!in_time)
            return time_out("not every request ended", timeout);
        in_time = engine_progress(engine, NULL, deadline);
    }
}

int vagus_cancel(struct vagus_request *request)
{
    struct transfer *transfer = &request->transfer;
    bool withdrawn = transfer->stage == TRANSFER_ENDED
                         ? transfer->failure != 0
                         : transfer_withdraw(request->group->engine, transfer);

    free(request);
    return withdrawn;
}
