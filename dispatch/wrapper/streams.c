#include <errno.h>
#include <math.h>
#include <sys/ioctl.h>
#include <sys/ttydefaults.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "wrapper/wrapper.h"

/* A client that has lost the dispatcher is back within a second of it. */
static const double DESERTED_SECONDS = 5;

void streams_end_input(struct streams *streams)
{
    streams->input_ended = true;
    if (streams->is_terminal)
        pack_u8(&streams->unwritten, CEOF);
}

static bool has_unwritten(const struct streams *streams)
{
    return streams->written < streams->unwritten.size;
}

static void write_input(struct streams *streams)
{
    if (has_unwritten(streams)) {
        ssize_t size = write(streams->near, streams->unwritten.data + streams->written,
                             streams->unwritten.size - streams->written);

        if (size >= 0) {
            streams->written += (size_t)size;
        } else if (errno != EAGAIN) { /* the command wants no more */
            streams->written = streams->unwritten.size;
            streams->input_ended = true;
        }
    }
    if (has_unwritten(streams))
        return;
    pack_reset(&streams->unwritten);
    streams->written = 0;
    if (streams->input_ended && !streams->is_terminal) {
        file_close(streams->near);
        streams->near = -1;
    }
}

/* Returns whether there may be more now. */
static bool copy_output(struct streams *streams)
{
    char bytes[16 << 10];
    ssize_t size = read(streams->near, bytes, sizeof bytes);

    streams->output_ended = size == 0 || (size < 0 && errno != EAGAIN);
    return size > 0 && file_write_all(STDOUT_FILENO, bytes, (size_t)size) == 0;
}

static void take_reply(struct streams *streams, const Pb__TaskReply *reply)
{
    streams->asked = false;
    streams->received += reply->data.len;
    pack_raw(&streams->unwritten, reply->data.data, reply->data.len);
    if (reply->window && streams->is_terminal)
        ioctl(streams->near, TIOCSWINSZ,
              &(struct winsize){.ws_row = (unsigned short)reply->window->rows,
                                .ws_col = (unsigned short)reply->window->columns});
    if (reply->end)
        streams_end_input(streams);
}

/* Returns the seconds until it is to be called again. */
static double ask(struct streams *streams, struct channel *channel)
{
    if (streams->near < 0 || streams->asked || streams->input_ended || has_unwritten(streams))
        return INFINITY;
    if (!channel_connect(channel))
        return channel->retry_at - clock_monotonic();
    connection_send(&channel->connection,
                    &(Pb__TaskRequest){MESSAGE(task_request), .what = REQUEST_STANDARD_INPUT,
                                       .offset = streams->received});
    streams->asked = true;
    return INFINITY;
}

static int listen_to(struct streams *streams, struct channel *channel, struct error *error)
{
    const Pb__TaskReply *reply;
    int status = channel_next(channel, &reply, error);

    if (status > 0)
        take_reply(streams, reply);
    if (streams->unwritten.failed)
        return error_no_memory(error);
    if (status >= 0 || streams->input_ended)
        return 0;
    streams->asked = false;
    if (errno != ECONNRESET)
        return -1;
    if (channel->deserted_since > 0 &&
        clock_monotonic() > channel->deserted_since + DESERTED_SECONDS)
        return error_set(error, ENXIO, "the command that started the task has gone");
    return 0;
}

int streams_pass(struct streams *streams, struct channel *channel, int signals, struct error *error)
{
    for (;;) {
        write_input(streams);

        double seconds = ask(streams, channel);
        short events = (short)((has_unwritten(streams) ? POLLOUT : 0) |
                               (streams->is_terminal && !streams->output_ended ? POLLIN : 0));
        struct pollfd others[] = {{signals, POLLIN, 0}, {events ? streams->near : -1, events, 0}};

        connection_wait(&channel->connection, others, 2, seconds);
        if (events & POLLIN && others[1].revents & ~POLLOUT)
            copy_output(streams);
        if (listen_to(streams, channel, error) < 0)
            return -1;
        if (others[0].revents)
            return 0;
    }
}

void streams_close(struct streams *streams)
{
    enum { MOST_READS = 64 }; /* something that the command has left may write without end */

    for (int i = 0; i < MOST_READS && streams->is_terminal && copy_output(streams); i++)
        ;
    file_close(streams->near);
    pack_release(&streams->unwritten);
}
