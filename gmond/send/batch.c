#include "send/batch.h"

#include <errno.h>
#include <netinet/udp.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

/* The kernel's UDP_MAX_SEGMENTS. Newer ones take twice as many. */
enum { MOST_IN_A_BUNDLE = 64 };

struct segment_option {
    alignas(struct cmsghdr) char bytes[CMSG_SPACE(sizeof(uint16_t))];
};

void batch_enqueue(struct pack *queue, const struct pack *datagram, bool is_movable)
{
    pack_u8(queue, is_movable);
    pack_bytes(queue, datagram->data, datagram->size);
}

static int compare_datagrams(const void *one, const void *other)
{
    const struct iovec *left = one, *right = other;

    if (left->iov_len != right->iov_len)
        return left->iov_len > right->iov_len ? -1 : 1;
    return left->iov_base < right->iov_base ? -1 : 1;
}

void batch_take(struct batch *batch, struct unpack *queue)
{
    for (batch->count = 0; batch->count < BATCH_MOST_DATAGRAMS && queue->left > 0; batch->count++) {
        struct iovec *datagram = &batch->datagrams[batch->count];

        batch->is_movable[batch->count] = unpack_u8(queue);
        datagram->iov_base = (void *)unpack_bytes(queue, &datagram->iov_len);
    }
    for (unsigned first = 0, end; first < batch->count; first = end + 1) {
        for (end = first; end < batch->count && batch->is_movable[end];)
            end++;
        qsort(batch->datagrams + first, end - first, sizeof(struct iovec), compare_datagrams);
    }
}

static unsigned bundle_length(const struct batch *batch, unsigned first)
{
    unsigned end = first + 1;

    while (end < batch->count && end - first < MOST_IN_A_BUNDLE && batch->is_movable[first] &&
           batch->is_movable[end] &&
           batch->datagrams[end].iov_len == batch->datagrams[first].iov_len)
        end++;
    return end - first;
}

static void ask_for_segments(struct msghdr *message, struct segment_option *room)
{
    uint16_t size = message->msg_iov->iov_len;

    *room = (struct segment_option){0};
    message->msg_control = room;
    message->msg_controllen = sizeof *room;

    struct cmsghdr *option = CMSG_FIRSTHDR(message);
    *option = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(sizeof size), .cmsg_level = SOL_UDP, .cmsg_type = UDP_SEGMENT};
    memcpy(CMSG_DATA(option), &size, sizeof size);
}

/* Returns how many left of those from `first` on, or -1 for none. */
static int send_from(struct batch *batch, unsigned first, struct route *route)
{
    struct mmsghdr messages[BATCH_MOST_DATAGRAMS];
    struct segment_option options[BATCH_MOST_DATAGRAMS];
    unsigned count = 0;

    for (unsigned at = first; at < batch->count; count++) {
        struct msghdr *message = &messages[count].msg_hdr;
        unsigned length = route->refuses_bundles ? 1 : bundle_length(batch, at);

        *message = (struct msghdr){.msg_name = &route->destination,
                                   .msg_namelen = address_size(&route->destination),
                                   .msg_iov = &batch->datagrams[at],
                                   .msg_iovlen = length};
        if (length > 1)
            ask_for_segments(message, &options[count]);
        at += length;
    }

    int sent = sendmmsg(route->socket, messages, count, 0);
    if (sent <= 0)
        return -1;

    const struct msghdr *last = &messages[sent - 1].msg_hdr;
    return (int)(last->msg_iov + last->msg_iovlen - &batch->datagrams[first]);
}

/* The kernel refuses a bundle with EIO under IPsec, and older ones also without checksum offload;
 * and with EINVAL or EMSGSIZE if its datagrams would need fragments. */
unsigned batch_send(struct batch *batch, struct route *route)
{
    unsigned done = 0;

    while (done < batch->count) {
        int sent = send_from(batch, done, route);

        if (sent >= 0)
            done += sent;
        else if (!route->refuses_bundles && (errno == EIO || errno == EINVAL || errno == EMSGSIZE))
            route->refuses_bundles = true;
        else
            break;
    }
    return done;
}
