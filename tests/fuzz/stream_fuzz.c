/* Frames on gmetad's local socket. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/frame.h"
#include "base/loop.h"
#include "base/net/socket.h"
#include "feed/feed.h"
#include "fuzz/frames.h"
#include "fuzz/fuzz.h"
#include "fuzz/grid_rig.h"

enum { MOST_FRAMES = 64 };

static void send_frames(struct grid *grid, int client, struct unpack input)
{
    struct pack frame = {0};
    struct unpack body;
    uint16_t type;

    for (int i = 0; i < MOST_FRAMES && next_frame(&input, &type, &body); i++) {
        pack_reset(&frame);
        frame_begin(&frame, type);
        pack_raw(&frame, body.next, body.left);
        frame_end(&frame, 0);
        send(client, frame.data, frame.size, MSG_NOSIGNAL);
        event_base_loop(grid->base, EVLOOP_NONBLOCK);
    }
    pack_release(&frame);
}

static void on_series_set(void *feed, struct series *series)
{
    feed_series_changed(*(struct feed **)feed, series);
}

static void on_host_heard(void *feed, struct host *host)
{
    feed_host_heard(*(struct feed **)feed, host);
}

static struct channel *const *list_channels(void *channels)
{
    return channels;
}

static int forget(void *context UNUSED, const char *host, const char *cluster, struct error *error)
{
    return error_set(error, ENOENT, "%s of %s", host, cluster);
}

static json_t *echo(void *context UNUSED, const json_t *request, struct error *error UNUSED)
{
    return json_deep_copy(request);
}

static void on_drained(void *context UNUSED, const char *cluster UNUSED, struct string_list nodes)
{
    if (nodes.size > 0 && nodes.bytes[nodes.size - 1])
        abort();
}

static void each_alert(void *context UNUSED, view_alert_visitor *visit, void *visitor)
{
    visit(visitor, &(struct view_alert){"hot", "t > 1", "c", "n1", .drains = true});
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct channel_config listen = {"c", 15, .endpoint = {"127.0.0.1", 0}};
    struct grid *grid = rig_create(true);
    struct problems problems = {0};
    struct error error;
    char path[64];

    snprintf(path, sizeof path, "/dev/shm/vagus-fuzz-%d.sock", getpid());

    struct channel *channel = channel_create(grid, &listen, false, NULL, &problems, &error);
    struct channel *channels[] = {channel, NULL};
    struct feed *feed = feed_create(grid,
                                    &(struct feed_settings){path, &problems, list_channels, forget,
                                                            echo, on_drained, each_alert, channels},
                                    &error);
    int client = socket_connect_local(path, NULL);
    if (!channel || !feed || client < 0)
        abort();
    grid->observer = (struct grid_observer){
        .series_set = on_series_set, .host_heard = on_host_heard, .context = &feed};
    send_frames(grid, client, unpack_from(data, size));
    rig_check_reply(grid, &(struct request){0});
    close(client);
    feed_destroy(feed);
    channel_destroy(channel);
    rig_destroy(grid);
    return 0;
}
