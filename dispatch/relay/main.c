/* vagus-relay: joins the connections of ranks that cannot reach each other.
 *
 * The dispatcher starts it, and passes it each connection with its greeting on standard input. It
 * has no key, and what it passes on is TLS between the two ranks. It outlives its dispatcher for as
 * long as it has connections. */
#include <errno.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/net/passing.h"
#include "base/net/socket.h"
#include "control/ranks/greeting.h"
#include "relay/splice.h"

enum { OWN_DESCRIPTORS = 16, MOST_WAITING_SECONDS = 60 };

struct relay {
    struct event_base *base;
    struct event *arrivals;
    struct waiter *waiters;
    struct account *accounts;
    long free_descriptors;
};

/* What one job's connections take. */
struct account {
    struct relay *relay;
    uint64_t job;
    long descriptors;
    UT_hash_handle hh;
};

/* The first of two. */
struct waiter {
    struct account *account;
    struct greeting greeting;
    int socket;
    struct event *timeout;
    UT_hash_handle hh;
};

static void discharge(struct account *account, long descriptors)
{
    account->relay->free_descriptors += descriptors;
    if ((account->descriptors -= descriptors) > 0)
        return;
    HASH_DEL(account->relay->accounts, account);
    free(account);
}

/* A job never holds more than are left, so some are always left for another. */
static struct account *charge(struct relay *relay, uint64_t job)
{
    struct account *account;

    HASH_FIND(hh, relay->accounts, &job, sizeof job, account);
    if (relay->free_descriptors <= (account ? account->descriptors : 0))
        return NULL;
    if (!account && (account = malloc(sizeof *account))) {
        *account = (struct account){.relay = relay, .job = job};
        HASH_ADD(hh, relay->accounts, job, sizeof job, account);
        if (HASH_ADD_FAILED(account)) {
            free(account);
            return NULL;
        }
    }
    if (account) {
        account->descriptors++;
        relay->free_descriptors--;
    }
    return account;
}

/* Returns its socket. */
static int stop_waiting(struct waiter *waiter)
{
    int socket = waiter->socket;

    if (waiter->hh.tbl)
        HASH_DEL(waiter->account->relay->waiters, waiter);
    loop_free_event(waiter->timeout);
    free(waiter);
    return socket;
}

/* A waiter has nothing more to say, so what makes its socket readable is its end. */
static void on_waiter_gone(evutil_socket_t socket UNUSED, short what UNUSED, void *waiter)
{
    struct account *account = ((struct waiter *)waiter)->account;

    file_close(stop_waiting(waiter));
    discharge(account, 1);
}

static void begin_to_wait(struct account *account, const struct greeting *greeting, int socket)
{
    struct relay *relay = account->relay;
    struct waiter *waiter = malloc(sizeof *waiter);

    if (!waiter) {
        file_close(socket);
        discharge(account, 1);
        return;
    }
    *waiter = (struct waiter){.account = account, .greeting = *greeting, .socket = socket};
    waiter->timeout = event_new(relay->base, socket, EV_READ, on_waiter_gone, waiter);
    HASH_ADD(hh, relay->waiters, greeting, sizeof *greeting, waiter);
    if (waiter->timeout && !HASH_ADD_FAILED(waiter))
        loop_after(waiter->timeout, MOST_WAITING_SECONDS);
    else
        on_waiter_gone(socket, 0, waiter);
}

static void on_splice_ended(void *account)
{
    discharge(account, 2);
}

static void join(struct account *account, int first, int second)
{
    static const uint8_t joined = GREETING_JOINED;

    send(first, &joined, 1, MSG_NOSIGNAL);
    send(second, &joined, 1, MSG_NOSIGNAL);
    if (splice_start(account->relay->base, first, second, on_splice_ended, account) < 0)
        discharge(account, 2);
}

/* The other of each pair would come to the next dispatcher's relay, so the waiters call again. */
static void lose_dispatcher(struct relay *relay)
{
    event_del(relay->arrivals);
    for (struct waiter *waiter = relay->waiters; waiter; waiter = waiter->hh.next)
        event_active(waiter->timeout, EV_TIMEOUT, 0);
}

static void on_arrival(evutil_socket_t dispatcher, short what UNUSED, void *context)
{
    struct relay *relay = context;
    struct greeting greeting;
    struct waiter *waiter;
    int socket = passing_receive(dispatcher, &greeting, sizeof greeting);

    if (socket < 0) {
        if (errno != EAGAIN && errno != EBADMSG)
            lose_dispatcher(relay);
        return;
    }

    struct account *account = charge(relay, greeting_job(&greeting));
    if (!account) {
        file_close(socket);
        return;
    }
    socket_keep_alive(socket);
    HASH_FIND(hh, relay->waiters, &greeting, sizeof greeting, waiter);
    if (waiter)
        join(account, stop_waiting(waiter), socket);
    else
        begin_to_wait(account, &greeting, socket);
}

int main(void)
{
    struct error error;
    struct relay relay = {.base = loop_create(&error)};

    log_open("vagus-relay");
    if (!relay.base) {
        log_error("%s", error.text);
        return EXIT_FAILURE;
    }
    relay.free_descriptors = getdtablesize() - OWN_DESCRIPTORS;
    relay.arrivals = event_new(relay.base, STDIN_FILENO, EV_READ | EV_PERSIST, on_arrival, &relay);

    /* The loop ends by itself once it has nothing to watch. */
    bool served = relay.arrivals && event_add(relay.arrivals, NULL) == 0 &&
                  event_base_dispatch(relay.base) >= 0;
    if (!served)
        log_error("vagus-relay is run by vagus-dispatcher");
    loop_free_event(relay.arrivals);
    loop_destroy(relay.base);
    return served ? EXIT_SUCCESS : EXIT_FAILURE;
}
