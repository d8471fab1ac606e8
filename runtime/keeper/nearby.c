#include "keeper/nearby.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/file.h"
#include "base/net/passing.h"
#include "ring/ring.h"

/* Returns the size of the name. */
static socklen_t name_after(const struct address *address, struct sockaddr_un *name)
{
    char text[ADDRESS_TEXT_SIZE];

    *name = (struct sockaddr_un){.sun_family = AF_UNIX};
    snprintf(name->sun_path + 1, sizeof name->sun_path - 1, "vagus-ring-%d-%s", RING_VERSION,
             address_text(address, text));
    return offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name->sun_path + 1);
}

static int open_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

/* Any user may take an abstract name, or connect to it. */
static bool is_same_user(int socket)
{
    struct ucred peer;

    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.uid == geteuid();
}

int nearby_listen(const struct address *address)
{
    struct sockaddr_un name;
    socklen_t size = name_after(address, &name);
    int listener = open_socket();

    if (listener >= 0 && bind(listener, (struct sockaddr *)&name, size) == 0 &&
        listen(listener, SOMAXCONN) == 0)
        return listener;
    file_close(listener);
    return -1;
}

int nearby_connect(const struct address *address)
{
    struct sockaddr_un name;
    socklen_t size = name_after(address, &name);
    int stream = open_socket();

    if (stream >= 0 && connect(stream, (struct sockaddr *)&name, size) == 0 && is_same_user(stream))
        return stream;
    file_close(stream);
    return -1;
}

int nearby_send_memory(int socket)
{
    int memory = is_same_user(socket) ? ring_memory_create() : -1;

    if (memory >= 0 && passing_send(socket, memory, "", 1) == 0)
        return memory;
    file_close(memory);
    return -1;
}

int nearby_receive_memory(int socket)
{
    return passing_receive(socket, &(char){0}, 1);
}
