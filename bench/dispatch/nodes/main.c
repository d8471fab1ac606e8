/* bench_nodes PORT KEY SOCKET NODES SLOTS
 *
 * Joins NODES light workers, with SLOTS slots and one gpu each, to the dispatcher at PORT of
 * loopback, whose cluster key is in the file KEY. It serves their metrics at SOCKET. At SIGUSR1 it
 * prints four counts: connected nodes, running tasks, finished tasks, and lapses. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>

#include "base/array.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/parse.h"
#include "gauges.h"
#include "node.h"

enum { PORT = 1, KEY, SOCKET, NODES, SLOTS, WORDS };

/* Only the first joining is spread out so. After a restart they come as real workers would. */
enum { JOINS_A_SECOND = 1000 };

static void print_counts(evutil_socket_t signal UNUSED, short what UNUSED, void *context)
{
    const struct fleet *fleet = context;

    printf("%u %llu %llu %llu\n", fleet->connected, fleet->running, fleet->finished, fleet->lapses);
    fflush(stdout);
}

static int run_nodes(struct fleet *fleet, unsigned count, struct error *error)
{
    struct event *asked = evsignal_new(fleet->base, SIGUSR1, print_counts, fleet);
    ARRAY(struct node *) nodes = {0};
    int status = 0;

    if (!asked || evsignal_add(asked, NULL) < 0 || array_extend(&nodes, count) < 0)
        status = error_no_memory(error);
    ARRAY_EACH (node, &nodes) {
        unsigned i = (unsigned)(node - nodes.items);

        if (status == 0 && !(*node = node_create(fleet, i, (double)i / JOINS_A_SECOND, error)))
            status = -1;
    }
    if (status == 0)
        status = loop_run(fleet->base, error);
    ARRAY_EACH (node, &nodes)
        node_destroy(*node);
    array_release(&nodes);
    loop_free_event(asked);
    return status;
}

static int run(struct fleet *fleet, int count, char **words, struct error *error)
{
    long long port, nodes, slots;

    if (count != WORDS)
        return error_set(error, EINVAL, "it takes PORT KEY SOCKET NODES SLOTS");
    if (parse_integer(words[PORT], 1, UINT16_MAX, &port, error) < 0 ||
        parse_integer(words[NODES], 1, 100000, &nodes, error) < 0 ||
        parse_integer(words[SLOTS], 1, 4096, &slots, error) < 0 ||
        address_parse("127.0.0.1", port, &fleet->head, error) < 0 ||
        key_load(words[KEY], &fleet->key, error) < 0 || !(fleet->base = loop_create(error)) ||
        !(fleet->tls = psk_context_create(error)) ||
        !(fleet->gauges = gauges_create(fleet, words[SOCKET], error)))
        return -1;
    fleet->slots = slots;
    return run_nodes(fleet, nodes, error);
}

int main(int count, char **words)
{
    struct fleet fleet = {0};
    struct error error;

    log_open("bench_nodes");

    int status = run(&fleet, count, words, &error);
    if (status < 0)
        log_error("%s", error.text);
    gauges_destroy(fleet.gauges);
    SSL_CTX_free(fleet.tls);
    loop_destroy(fleet.base);
    arena_release(&fleet.arena);
    return status < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
