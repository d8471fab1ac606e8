#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"
#include "wrapper/wrapper.h"

static const double FIRST_PAUSE = 0.01, LONGEST_PAUSE = 1, QUIET_SECONDS = 5;

static void put_off(struct channel *channel)
{
    connection_close(&channel->connection);
    channel->pause = MIN(MAX(2 * channel->pause, FIRST_PAUSE), LONGEST_PAUSE);
    channel->retry_at = clock_monotonic() + channel->pause;
}

bool channel_connect(struct channel *channel)
{
    const char *socket = getenv("VAGUS_SOCKET");

    if (channel->connection.socket < 0 && clock_monotonic() >= channel->retry_at &&
        (!socket || connection_open(&channel->connection, socket, NULL) < 0))
        put_off(channel);
    return channel->connection.socket >= 0;
}

static int take_refusal(struct channel *channel, const Pb__Refused *refused, struct error *error)
{
    bool may_pass = refused->error == ENXIO || refused->error == EAGAIN;

    if (refused->error != ENXIO)
        channel->deserted_since = 0;
    else if (channel->deserted_since == 0)
        channel->deserted_since = clock_monotonic();
    error_set(error, 0, "%s", refused->text);
    put_off(channel);
    errno = may_pass ? ECONNRESET : EACCES;
    return -1;
}

int channel_next(struct channel *channel, const Pb__TaskReply **reply, struct error *error)
{
    for (const Pb__Frame *frame; (frame = connection_next_message(&channel->connection));) {
        if (frame->kind_case == PB__FRAME__KIND_REFUSED)
            return take_refusal(channel, frame->refused, error);
        if (frame->kind_case != PB__FRAME__KIND_TASK_REPLY)
            continue;
        channel->pause = channel->deserted_since = 0;
        *reply = frame->task_reply;
        return (*reply)->failure[0] ? error_set(error, EIO, "%s", (*reply)->failure) : 1;
    }
    if (!channel->connection.broken)
        return 0;
    channel->deserted_since = 0;
    put_off(channel);
    return error_set(error, ECONNRESET, "lost the dispatcher");
}

const Pb__TaskReply *channel_await(struct channel *channel, struct error *error)
{
    const Pb__TaskReply *reply = NULL;
    int status;

    connection_flush(&channel->connection);
    while ((status = channel_next(channel, &reply, error)) == 0)
        connection_wait(&channel->connection, NULL, 0, INFINITY);
    return status < 0 ? NULL : reply;
}

int channel_persist(struct wrapper *wrapper, int (*exchange)(struct wrapper *, struct error *),
                    struct error *error)
{
    struct channel *channel = &wrapper->channel;

    for (;;) {
        while (!channel_connect(channel))
            connection_wait(&channel->connection, NULL, 0, channel->retry_at - clock_monotonic());
        if (exchange(wrapper, error) == 0)
            return 0;
        if (errno != ECONNRESET)
            return -1;
        if (channel->deserted_since > 0 && !channel->has_complained &&
            clock_monotonic() > channel->deserted_since + QUIET_SECONDS) {
            channel->has_complained = true;
            log_info("nobody is there to copy the task's files; `vagus wait %s` does so",
                     getenv("VAGUS_JOB"));
        }
    }
}
