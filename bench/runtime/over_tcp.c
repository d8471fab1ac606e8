/* One socket and no header. Its words: rank 0's address, and "polling" or "blocking". */
#include <err.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/net/address.h"
#include "runtime/transport.h"

enum { PORT = 9000, MOST_CALLS = 10000, MICROSECONDS_BETWEEN = 1000 };

static int line = -1, flags;

static int answer(const struct sockaddr_in *address)
{
    int listener = socket(AF_INET, SOCK_STREAM, 0), accepted = -1;

    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(listener, (const struct sockaddr *)address, sizeof *address) < 0 ||
        listen(listener, 1) < 0 || (accepted = accept(listener, NULL, NULL)) < 0 ||
        send(accepted, "", 1, 0) < 0)
        err(1, "cannot take the other rank's call");
    close(listener);
    return accepted;
}

/* Through a relay a call succeeds even if nobody listens yet, so it waits for a first byte. */
static int call(const struct sockaddr_in *address)
{
    for (int calls = 0; calls < MOST_CALLS; calls++) {
        int client = socket(AF_INET, SOCK_STREAM, 0);

        if (connect(client, (const struct sockaddr *)address, sizeof *address) == 0 &&
            recv(client, &(char){0}, 1, 0) == 1)
            return client;
        close(client);
        usleep(MICROSECONDS_BETWEEN);
    }
    errx(1, "the other rank does not answer");
}

int transport_open(char **words)
{
    const char *task = getenv("VAGUS_TASK");
    struct address address;

    if (!task || !words[0] || !words[1] || address_parse(words[0], PORT, &address, NULL) < 0)
        errx(2, "launch this with rank 0's address, and polling or blocking");

    int rank = strcmp(task, "0") != 0;
    flags = strcmp(words[1], "polling") == 0 ? MSG_DONTWAIT : 0;
    line = rank == 0 ? answer(&address.v4) : call(&address.v4);
    setsockopt(line, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return rank;
}

void transport_close(void)
{
    close(line);
}

static size_t moved(ssize_t size)
{
    if (size == 0 || (size < 0 && errno != EAGAIN))
        errx(1, "the connection broke");
    return size < 0 ? 0 : size;
}

void transport_send(const void *data, size_t size)
{
    for (size_t done = 0; done < size;)
        done += moved(send(line, (const char *)data + done, size - done, flags));
}

void transport_receive(void *data, size_t size)
{
    for (size_t done = 0; done < size;)
        done += moved(recv(line, (char *)data + done, size - done, flags));
}
