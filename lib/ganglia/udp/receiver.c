#include "ganglia/udp/receiver.h"

#include <linux/sock_diag.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/loop.h"

enum { BATCH = 64, MOST_BATCHES_IN_ONE_TURN = 32 };

/* What the kernel charges to the socket's buffer for a small datagram. */
static const double BYTES_CHARGED = 1024;
/* A rest must not fill the buffer even at this many datagrams a second. */
static const double HIGHEST_RATE = 200000;
static const double USUAL_REST_SECONDS = 0.005;
static const double JOIN_EVERY_SECONDS = 20;

struct receiver {
    int socket;
    receiver_callback *received;
    void *context;
    struct receiver_counts counts;

    struct event *readable;
    struct event *rested;
    double rest_seconds;
    double last_read;
    struct complaint oversized;

    struct udp_listening listening;
    struct event *join;
    struct complaint unjoined;

    struct mmsghdr messages[BATCH];
    struct iovec pieces[BATCH];
    struct address senders[BATCH];
    uint8_t bytes[];
};

static void drop_oversized(struct receiver *receiver, const struct address *sender)
{
    char text[ADDRESS_TEXT_SIZE];

    receiver->counts.oversized++;
    log_complain(&receiver->oversized, "dropped a datagram from %s: it is over %zu bytes",
                 address_host_text(sender, text), receiver->pieces[0].iov_len);
}

static int read_batch(struct receiver *receiver, double now)
{
    int count = recvmmsg(receiver->socket, receiver->messages, BATCH, MSG_DONTWAIT, NULL);

    for (int i = 0; i < count; i++) {
        struct mmsghdr *message = &receiver->messages[i];

        message->msg_hdr.msg_namelen = sizeof(struct address);
        receiver->counts.received++;
        address_unmap(&receiver->senders[i]);
        if (message->msg_hdr.msg_flags & MSG_TRUNC)
            drop_oversized(receiver, &receiver->senders[i]);
        else
            receiver->received(receiver->context, &receiver->senders[i],
                               receiver->pieces[i].iov_base, message->msg_len, now);
    }
    return count < 0 ? 0 : count;
}

static void on_turn(evutil_socket_t socket UNUSED, short what, void *context)
{
    struct receiver *receiver = context;
    double now = clock_monotonic();
    bool streaming = what == EV_TIMEOUT || now - receiver->last_read < receiver->rest_seconds;
    int batches = 0;
    int count;

    do
        count = read_batch(receiver, now);
    while (count == BATCH && ++batches < MOST_BATCHES_IN_ONE_TURN);
    receiver->last_read = now;

    bool drained = count < BATCH;
    if (streaming && drained && (count > 0 || batches > 0)) {
        event_del(receiver->readable);
        loop_after(receiver->rested, receiver->rest_seconds);
    } else {
        event_add(receiver->readable, NULL);
    }
}

void receiver_set_rest(struct receiver *receiver, double seconds)
{
    int bytes = 0;
    socklen_t size = sizeof bytes;

    getsockopt(receiver->socket, SOL_SOCKET, SO_RCVBUF, &bytes, &size);
    double affordable = bytes / BYTES_CHARGED / HIGHEST_RATE;
    receiver->rest_seconds = affordable < seconds ? affordable : seconds;
}

struct receiver *receiver_create(struct event_base *base, int socket, size_t most_bytes,
                                 receiver_callback *received, void *context)
{
    struct receiver *receiver = malloc(sizeof *receiver + BATCH * most_bytes);

    if (!receiver) {
        file_close(socket);
        return NULL;
    }
    *receiver = (struct receiver){.socket = socket, .received = received, .context = context};
    receiver_set_rest(receiver, USUAL_REST_SECONDS);
    for (size_t i = 0; i < BATCH; i++) {
        receiver->pieces[i] = (struct iovec){receiver->bytes + i * most_bytes, most_bytes};
        receiver->messages[i].msg_hdr = (struct msghdr){.msg_name = &receiver->senders[i],
                                                        .msg_namelen = sizeof(struct address),
                                                        .msg_iov = &receiver->pieces[i],
                                                        .msg_iovlen = 1};
    }
    receiver->readable = event_new(base, socket, EV_READ | EV_PERSIST, on_turn, receiver);
    receiver->rested = evtimer_new(base, on_turn, receiver);
    if (!receiver->readable || !receiver->rested || event_add(receiver->readable, NULL) < 0) {
        receiver_destroy(receiver);
        return NULL;
    }
    return receiver;
}

void receiver_destroy(struct receiver *receiver)
{
    if (!receiver)
        return;
    loop_free_event(receiver->readable);
    loop_free_event(receiver->rested);
    loop_free_event(receiver->join);
    file_close(receiver->socket);
    free(receiver);
}

static void on_join(evutil_socket_t socket UNUSED, short what UNUSED, void *context)
{
    struct receiver *receiver = context;
    struct error error;

    if (udp_join(receiver->socket, &receiver->listening, &error) < 0)
        log_complain(&receiver->unjoined, "%s; trying on", error.text);
    else
        log_recovered(&receiver->unjoined, "joined the multicast group again");
}

int receiver_keep_joined(struct receiver *receiver, const struct udp_listening *listening)
{
    if (!udp_group(listening))
        return 0;
    receiver->listening = *listening;
    receiver->join =
        loop_every(event_get_base(receiver->readable), JOIN_EVERY_SECONDS, on_join, receiver);
    return receiver->join ? 0 : -1;
}

struct receiver_counts receiver_counts(const struct receiver *receiver)
{
    struct receiver_counts counts = receiver->counts;
    uint32_t memory[SK_MEMINFO_VARS] = {0};
    socklen_t size = sizeof memory;

    getsockopt(receiver->socket, SOL_SOCKET, SO_MEMINFO, memory, &size);
    counts.overrun = memory[SK_MEMINFO_DROPS];
    return counts;
}
