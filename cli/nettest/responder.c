#include "nettest/responder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/net/socket.h"
#include "nettest/exchange.h"

enum { MOST_CONNECTIONS = 2 * EXCHANGE_MAX_NODES };

static void echo(int socket)
{
    char byte;

    while (recv(socket, &byte, 1, 0) == 1 && send(socket, &byte, 1, MSG_NOSIGNAL) == 1)
        continue;
}

/* Only the receiver knows what has arrived: the sender's buffer may hold seconds of data. */
static void sink(int socket)
{
    static char chunk[EXCHANGE_CHUNK];
    double began = clock_monotonic(), bytes = 0;
    struct pack answer = {0};
    ssize_t size;

    while ((size = recv(socket, chunk, sizeof chunk, 0)) > 0)
        bytes += (double)size;
    pack_double(&answer, bytes / (clock_monotonic() - began));
    if (size == 0)
        send(socket, answer.data, answer.size, MSG_NOSIGNAL);
    pack_release(&answer);
}

static void answer(int socket, const char *secret)
{
    char greeting[EXCHANGE_SECRET_SIZE + 1];
    int difference = 0;

    if (exchange_limit_waits(socket) < 0 ||
        recv(socket, greeting, sizeof greeting, MSG_WAITALL) != sizeof greeting)
        return;
    for (size_t i = 0; i < EXCHANGE_SECRET_SIZE; i++)
        difference |= greeting[i] ^ secret[i];
    if (difference != 0)
        return;
    if (greeting[EXCHANGE_SECRET_SIZE] == EXCHANGE_ECHO)
        echo(socket);
    else
        sink(socket);
}

/* A process for each connection, so that bulk data holds up no echo. */
static int serve(int listener, const char *secret, struct error *error)
{
    for (unsigned children = 0;;) {
        int socket = accept(listener, NULL, NULL);

        if (socket < 0 && errno != ECONNABORTED && errno != EINTR)
            return error_system(error, "cannot accept a connection");

        pid_t child = socket < 0 ? -1 : fork();
        if (child == 0) {
            answer(socket, secret);
            _exit(0);
        }
        file_close(socket);
        children += child > 0;
        while (waitpid(-1, NULL, children < MOST_CONNECTIONS ? WNOHANG : 0) > 0)
            children--;
    }
}

int responder_run(struct address address, const char *secret, struct error *error)
{
    int listener = socket_listen(&address, false, error);

    if (listener < 0)
        return -1;
    if (fcntl(listener, F_SETFL, 0) < 0 || socket_own_address(listener, &address) < 0 ||
        printf("%u\n", address_port(&address)) < 0 || fflush(stdout) != 0)
        error_system(error, "cannot announce the port");
    else
        serve(listener, secret, error);
    file_close(listener);
    return -1;
}
