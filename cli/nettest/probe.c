#include "nettest/probe.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "nettest/exchange.h"

enum { PINGS = 50 };

static const double IDLE_SECONDS = 0.05;

struct flood {
    int socket;
    double until;
    double bandwidth;
    int failure; /* an errno */
};

/* Gives errno the meaning of a short transfer on a socket with limited waits. */
static int explain_shortfall(ssize_t transferred)
{
    if (transferred >= 0)
        errno = ECONNRESET;
    else if (errno == EAGAIN || errno == EINPROGRESS)
        errno = ETIMEDOUT;
    return -1;
}

static int dial(const struct address *responder, const char *secret, enum exchange_purpose purpose)
{
    char greeting[EXCHANGE_SECRET_SIZE + 1];
    int dialled = socket(responder->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

    memcpy(greeting, secret, EXCHANGE_SECRET_SIZE);
    greeting[EXCHANGE_SECRET_SIZE] = (char)purpose;
    if (dialled >= 0 && exchange_limit_waits(dialled) == 0 &&
        connect(dialled, &responder->any, address_size(responder)) == 0 &&
        send(dialled, greeting, sizeof greeting, MSG_NOSIGNAL) == sizeof greeting)
        return dialled;
    file_close(dialled);
    return explain_shortfall(-1);
}

static double round_trip(int socket)
{
    double sent = clock_monotonic();
    char byte = 0;
    ssize_t size = send(socket, &byte, 1, MSG_NOSIGNAL);

    if (size == 1)
        size = recv(socket, &byte, 1, 0);
    return size == 1 ? clock_monotonic() - sent : explain_shortfall(size);
}

/* The first trip also waits for the responder's process to start, so it does not count. */
static int dial_echo(const struct address *responder, const char *secret)
{
    int socket = dial(responder, secret, EXCHANGE_ECHO);

    if (socket < 0 || round_trip(socket) >= 0)
        return socket;
    file_close(socket);
    return -1;
}

static int compare_seconds(const void *one, const void *other)
{
    double difference = *(const double *)one - *(const double *)other;

    return (difference > 0) - (difference < 0);
}

static double median_round_trip(int socket, double seconds)
{
    double trips[PINGS], until = clock_monotonic() + seconds;
    size_t count = 0;

    do {
        usleep((useconds_t)(seconds / PINGS * 1e6));
        trips[count] = round_trip(socket);
        if (trips[count++] < 0)
            return -1;
    } while (count < PINGS && clock_monotonic() < until);
    qsort(trips, count, sizeof *trips, compare_seconds);
    return trips[count / 2];
}

static json_t *failure(const struct address *responder)
{
    char text[ADDRESS_TEXT_SIZE];
    struct error error;

    error_system(&error, "%s", address_text(responder, text));
    return json_pack("{s:o}", "error", json_of_text(error.text));
}

json_t *probe_idle(const struct address *responder, const char *secret)
{
    int socket = dial_echo(responder, secret);
    double latency = socket < 0 ? -1 : median_round_trip(socket, IDLE_SECONDS);

    file_close(socket);
    return latency < 0 ? failure(responder) : json_pack("{s:f}", "latency", latency);
}

static void *pour(void *context)
{
    static char chunk[EXCHANGE_CHUNK];
    struct flood *flood = context;
    uint8_t answer[sizeof(double)];
    ssize_t size;

    do
        size = send(flood->socket, chunk, sizeof chunk, MSG_NOSIGNAL);
    while (size > 0 && clock_monotonic() < flood->until);
    if (size > 0 && (size = shutdown(flood->socket, SHUT_WR)) == 0)
        size = recv(flood->socket, answer, sizeof answer, MSG_WAITALL);
    if (size == sizeof answer) {
        struct unpack in = unpack_from(answer, sizeof answer);

        flood->bandwidth = unpack_double(&in);
    } else {
        explain_shortfall(size);
        flood->failure = errno;
    }
    return NULL;
}

static double round_trip_beside(struct flood *flood, int echo, double seconds)
{
    pthread_t thread;

    flood->until = clock_monotonic() + seconds;
    errno = pthread_create(&thread, NULL, pour, flood);
    if (errno != 0)
        return -1;

    double latency = median_round_trip(echo, seconds);
    int failed = latency < 0 ? errno : 0;

    pthread_join(thread, NULL);
    errno = failed ? failed : flood->failure;
    return errno ? -1 : latency;
}

json_t *probe_loaded(const struct address *responder, const char *secret, double seconds)
{
    int echo = dial_echo(responder, secret);
    struct flood flood = {.socket = echo < 0 ? -1 : dial(responder, secret, EXCHANGE_SINK)};
    double latency = flood.socket < 0 ? -1 : round_trip_beside(&flood, echo, seconds);

    file_close(echo);
    file_close(flood.socket);
    if (latency < 0)
        return failure(responder);
    return json_pack("{s:f, s:o}", "loaded_latency", latency, "bandwidth",
                     json_of_number(flood.bandwidth));
}
