/* Hands a descriptor to another process, with a short note, over a local datagram socket. */
#pragma once

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* These are inline, since a library for LD_PRELOAD needs them and links nothing of ours. */

static inline int passing_send(int socket, int descriptor, const void *note, size_t size)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptor)] = "";
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)note, size},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct cmsghdr *header = CMSG_FIRSTHDR(&message);

    header->cmsg_len = CMSG_LEN(sizeof descriptor);
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
    return sendmsg(socket, &message, MSG_NOSIGNAL) < 0 ? -1 : 0;
}

/* Returns the descriptor. Fails with EPIPE once the other end has closed, and with EBADMSG for
 * anything but one descriptor and a note of that size. With SO_PASSCRED on the socket, it also
 * refuses other users. */
static inline int passing_receive(int socket, void *note, size_t size)
{
    _Alignas(
        struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred)) + CMSG_SPACE(sizeof(int))];
    struct msghdr message = {.msg_iov = &(struct iovec){note, size},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    struct ucred sender = {.uid = geteuid()};
    ssize_t received = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    int descriptor = -1, count = 0;

    if (received < 0)
        return -1;
    for (struct cmsghdr *each = CMSG_FIRSTHDR(&message); each; each = CMSG_NXTHDR(&message, each)) {
        if (each->cmsg_type == SCM_CREDENTIALS)
            memcpy(&sender, CMSG_DATA(each), sizeof sender);
        for (size_t at = 0; each->cmsg_type == SCM_RIGHTS && CMSG_LEN(at) < each->cmsg_len;
             at += sizeof descriptor) {
            if (count++ > 0)
                close(descriptor);
            memcpy(&descriptor, CMSG_DATA(each) + at, sizeof descriptor);
        }
    }
    if (count == 1 && (size_t)received == size && sender.uid == geteuid())
        return descriptor;
    if (count > 0)
        close(descriptor);
    errno = received == 0 ? EPIPE : EBADMSG;
    return -1;
}
