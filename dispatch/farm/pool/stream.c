#include "farm/pool/stream.h"

#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <utlist.h>

#include "base/file.h"
#include "farm/messages.h"

enum { AHEAD_SIZE = 32 << 10, PIECES_AT_ONCE = 64, HUGE_PAGE = 2 << 20, CACHE_LINE = 64 };
static const uint64_t LARGEST_MESSAGE = 2 * (uint64_t)FARM_MOST_PAYLOAD;

struct piece {
    struct piece *prev, *next;
    struct iovec left;
    uint8_t copy[];
};

static void drop_piece(struct stream *stream)
{
    struct piece *first = stream->unsent;

    DL_DELETE(stream->unsent, first); // NOLINT(clang-analyzer-core.NullDereference): it is first
    free(first);
}

void stream_close(struct stream *stream)
{
    if (stream->socket >= 0)
        shutdown(stream->socket, SHUT_RDWR);
    file_close(stream->socket);
    while (stream->unsent)
        drop_piece(stream); // NOLINT(clang-analyzer-unix.Malloc): that unlinks it first
    free(stream->ahead);
    free(stream->coming.memory);
    *stream = (struct stream){.socket = -1};
}

/* ---- Sending ---- */

/* Returns how much the kernel took. To a peer that has gone, all counts as sent. */
static size_t send_pieces(const struct stream *stream, struct iovec *pieces, size_t count)
{
    ssize_t sent = sendmsg(stream->socket, &(struct msghdr){.msg_iov = pieces, .msg_iovlen = count},
                           MSG_NOSIGNAL | MSG_DONTWAIT);

    if (sent >= 0)
        return (size_t)sent;
    return errno == EAGAIN || errno == EINTR ? 0 : SIZE_MAX;
}

void stream_flush(struct stream *stream)
{
    struct iovec pieces[PIECES_AT_ONCE];
    size_t count = 0;

    for (const struct piece *piece = stream->unsent; piece && count < PIECES_AT_ONCE;
         piece = piece->next)
        pieces[count++] = piece->left;

    size_t sent = count > 0 ? send_pieces(stream, pieces, count) : 0;
    // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a piece is unlinked before it is freed
    for (; stream->unsent && sent >= stream->unsent->left.iov_len; drop_piece(stream))
        sent -= stream->unsent->left.iov_len;
    if (stream->unsent)
        stream->unsent->left = (struct iovec){(uint8_t *)stream->unsent->left.iov_base + sent,
                                              stream->unsent->left.iov_len - sent};
}

static int keep(struct stream *stream, const uint8_t *bytes, size_t size, bool copies)
{
    struct piece *piece = malloc(sizeof *piece + (copies ? size : 0));

    if (!piece)
        return -1;
    piece->left = (struct iovec){copies ? memcpy(piece->copy, bytes, size) : (void *)bytes, size};
    DL_APPEND(stream->unsent, piece);
    return 0;
}

int stream_send(struct stream *stream, const void *start, size_t size, const struct iovec *parts,
                int count)
{
    static const uint8_t zeros[8];
    size_t whole = size + message_size_of_parts(parts, count), padding = -whole % 8;
    uint64_t header = htole64(whole + padding);
    struct iovec own[] = {{&header, sizeof header}, {(void *)start, size}};
    size_t sent = stream->unsent ? 0 : send_pieces(stream, own, 2);
    int status = 0;

    for (size_t i = 0; i < 2; sent -= MIN(sent, own[i].iov_len), i++)
        if (sent < own[i].iov_len)
            status |= keep(stream, (uint8_t *)own[i].iov_base + sent, own[i].iov_len - sent, true);
    for (int i = 0; i < count; i++)
        status |= keep(stream, parts[i].iov_base, parts[i].iov_len, false);
    if (padding > 0)
        status |= keep(stream, zeros, padding, false);
    if (status < 0)
        shutdown(stream->socket, SHUT_RDWR); /* with a hole in it, the rest would be misread */
    return status;
}

/* ---- Receiving ---- */

/* The first entry's bytes start a cache line, for those who compute on them in place. Faulting in
 * a large message by small pages would take longer than reading it. */
static int make_room(struct delivery *message, size_t size)
{
    const size_t offset = CACHE_LINE - MESSAGE_HEADER_SIZE - ENTRY_HEADER_SIZE;
    bool is_large = size >= 2 * (size_t)HUGE_PAGE;

    if (posix_memalign(&message->memory, is_large ? HUGE_PAGE : CACHE_LINE, offset + size) != 0)
        return -1;
    if (is_large)
        madvise(message->memory, size, MADV_HUGEPAGE);
    message->data = (uint8_t *)message->memory + offset;
    message->size = size;
    return 0;
}

/* Returns as stream_receive does. After a short read it does not ask the kernel again. */
static int read_into(struct stream *stream, uint8_t *place, size_t room, size_t *filled)
{
    ssize_t size = stream->is_drained ? -1 : recv(stream->socket, place, room, MSG_DONTWAIT);
    bool must_wait = stream->is_drained || (size < 0 && (errno == EAGAIN || errno == EINTR));

    stream->is_drained = size > 0 && (size_t)size < room;
    if (size <= 0)
        return must_wait ? 0 : -1;
    *filled += (size_t)size;
    return 1;
}

static int begin_message(struct stream *stream)
{
    uint64_t size;

    if (!stream->ahead && !(stream->ahead = malloc(AHEAD_SIZE)))
        return -1;
    while (stream->ahead_end - stream->ahead_start < sizeof size) {
        stream->ahead_end -= stream->ahead_start;
        memmove(stream->ahead, stream->ahead + stream->ahead_start, stream->ahead_end);
        stream->ahead_start = 0;

        int status = read_into(stream, stream->ahead + stream->ahead_end,
                               AHEAD_SIZE - stream->ahead_end, &stream->ahead_end);
        if (status <= 0)
            return status;
    }
    memcpy(&size, stream->ahead + stream->ahead_start, sizeof size);
    stream->ahead_start += sizeof size;
    if (le64toh(size) > LARGEST_MESSAGE || make_room(&stream->coming, le64toh(size)) < 0)
        return -1;
    stream->received = MIN(stream->coming.size, stream->ahead_end - stream->ahead_start);
    memcpy(stream->coming.data, stream->ahead + stream->ahead_start, stream->received);
    stream->ahead_start += stream->received;
    return 1;
}

int stream_receive(struct stream *stream, struct delivery *delivery)
{
    struct delivery *coming = &stream->coming;
    int status = coming->memory ? 1 : begin_message(stream);

    while (status > 0 && stream->received < coming->size)
        status = read_into(stream, coming->data + stream->received, coming->size - stream->received,
                           &stream->received);
    if (status > 0) {
        *delivery = *coming;
        *coming = (struct delivery){0};
    }
    return status;
}
