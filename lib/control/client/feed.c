#include "control/client/feed.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "control/job/wrapping.h"

enum { MOST_KEPT = 16 << 20 };
static const double BACKGROUND_SECONDS = 0.25;

void feed_open(struct feed *feed, int source)
{
    struct stat status;
    char path[PATH_MAX];

    *feed = (struct feed){
        .is_open = true, .source = source, .reader = -1, .is_terminal = isatty(source)};
    if (fstat(source, &status) == 0 && (feed->is_terminal || S_ISFIFO(status.st_mode)) &&
        file_path(path, NULL, "/proc/self/fd/%d", source) == 0)
        feed->reader = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

void feed_release(struct feed *feed)
{
    if (feed->is_open)
        file_close(feed->reader);
    pack_release(&feed->kept);
}

static uint64_t kept_until(const struct feed *feed)
{
    return feed->kept_from + feed->kept.size;
}

void feed_resize(struct feed *feed, Pb__WindowSize window)
{
    feed->window = window;
    feed->resized = true;
}

void feed_take_request(struct feed *feed, const Pb__TaskRequest *request)
{
    feed->was_asked = true;
    feed->asker = request->sender;
    feed->wanted = request->offset;
    if (feed->wanted == kept_until(feed) && feed->wanted > MOST_KEPT) {
        feed->kept_from = feed->wanted;
        pack_reset(&feed->kept);
    }
}

int feed_descriptor(const struct feed *feed, double *seconds)
{
    if (!feed->asker || feed->ended || feed->wanted != kept_until(feed))
        return -1;

    /* A read from the background would stop us, though the task may never want any input. */
    pid_t foreground = feed->is_terminal ? tcgetpgrp(feed->source) : -1;
    if (foreground < 0 || foreground == getpgrp())
        return feed->source;
    *seconds = fmin(*seconds, BACKGROUND_SECONDS);
    return -1;
}

void feed_read(struct feed *feed)
{
    double unused = 0;
    uint8_t *room =
        feed_descriptor(feed, &unused) < 0 ? NULL : pack_extend(&feed->kept, WRAPPING_PART_SIZE);
    if (!room)
        return;

    ssize_t size = read(feed->reader >= 0 ? feed->reader : feed->source, room, WRAPPING_PART_SIZE);
    feed->kept.size -= WRAPPING_PART_SIZE - (size_t)MAX(size, 0);
    feed->ended = size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR);
}

void feed_answer(struct feed *feed, struct connection *connection)
{
    Pb__TaskReply reply = {MESSAGE(task_reply), .sender = feed->asker,
                           .window = feed->resized ? &feed->window : NULL};

    if (!feed->asker)
        return;
    if (feed->kept.failed)
        reply.failure = "the client has no memory for standard input";
    else if (feed->wanted < feed->kept_from || feed->wanted > kept_until(feed))
        reply.failure = "its standard input was read before, and is gone";
    else if (feed->wanted < kept_until(feed))
        reply.data = message_bytes(feed->kept.data + (feed->wanted - feed->kept_from),
                                   MIN(kept_until(feed) - feed->wanted, WRAPPING_PART_SIZE));
    else if (feed->ended)
        reply.end = true;
    else if (!feed->resized)
        return;
    connection_send(connection, &reply);
    feed->asker = 0;
    feed->resized = false;
}
