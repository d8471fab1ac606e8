#include "mpi/seat/reach.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/net/socket.h"

/* Long enough for two lost SYNs. */
static const double CONNECT_SECONDS = 3.5;

static int start_connecting(const struct host *host)
{
    struct address address;

    return address_parse(host->first->address, plan_port_of(host), &address, NULL) < 0
               ? -1
               : socket_connect(&address, NULL);
}

/* Returns an errno. The other end's kernel answers, so nobody need accept. */
static int finish_connecting(int socket, double deadline)
{
    struct pollfd connected = {socket, POLLOUT, 0};
    double left = deadline - clock_monotonic();
    int failure = ETIMEDOUT;

    if (poll(&connected, 1, left > 0 ? (int)(1000 * left) : 0) > 0)
        getsockopt(socket, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    file_close(socket);
    return failure;
}

static bool is_in_own_network(const struct plan *plan, int host)
{
    return plan->hosts[host].network == plan->hosts[plan->own_host].network;
}

/* `failures` counts for each host, and `missed` gets a 1 for each that this one cannot reach. */
static void try_all(const struct plan *plan, struct vagus_group *seats, int *sockets,
                    int32_t *failures, uint8_t *missed)
{
    double deadline = clock_monotonic() + CONNECT_SECONDS;

    for (int i = 0; i < plan->host_count; i++)
        if (is_in_own_network(plan, i) && (sockets[i] = start_connecting(&plan->hosts[i])) < 0)
            sockets[i] = -errno;
    for (int i = 0; i < plan->host_count; i++) {
        int failure = !is_in_own_network(plan, i) ? 0
                      : sockets[i] < 0            ? -sockets[i]
                                                  : finish_connecting(sockets[i], deadline);

        if (failure && failures[plan->own_host] == 0)
            log_error("%s cannot reach %s at %s: %s", vagus_node_of(seats, vagus_rank(seats)),
                      vagus_node_of(seats, plan->hosts[i].seat), plan->hosts[i].first->address,
                      strerror(failure));
        missed[i] = failure != 0;
        failures[i] += failure != 0;
        failures[plan->own_host] += failure != 0;
    }
}

/* The best nodes come first, so a tie goes against the later one. */
static int find_culprit(const struct plan *plan, const int32_t *failures)
{
    int culprit = -1;

    for (int i = 0; i < plan->host_count; i++)
        if (failures[i] > 0 && (culprit < 0 || failures[i] >= failures[culprit]))
            culprit = i;
    return culprit;
}

/* `missed` has a row for each host. A pair is direct only if both can call. */
static int bridge_gaps(struct plan *plan, struct vagus_group *seats, uint8_t *missed)
{
    int count = plan->host_count, own = plan->own_host;

    if (vagus_allreduce(seats, missed, missed, (size_t)count * count, VAGUS_UINT8, VAGUS_MAX) < 0)
        return -1;
    for (int i = 0; i < count; i++)
        plan->hosts[i].is_out_of_reach =
            i != own &&
            (!is_in_own_network(plan, i) || missed[own * count + i] || missed[i * count + own]);
    if (!plan->spans && vagus_rank(seats) == 0)
        log_info("what cannot go directly goes through the head");
    plan_bridge(plan);
    return 0;
}

static int check(struct plan *plan, struct vagus_group *seats, int *sockets, int32_t *failures,
                 uint8_t *missed, int *culprit)
{
    if (plan->hosts[plan->own_host].seat == vagus_rank(seats))
        try_all(plan, seats, sockets, failures, missed + plan->own_host * plan->host_count);
    if (vagus_allreduce(seats, failures, failures, plan->host_count, VAGUS_INT32, VAGUS_SUM) < 0)
        return -1;
    if (plan->spans || (!culprit && find_culprit(plan, failures) >= 0))
        return bridge_gaps(plan, seats, missed);
    if (culprit)
        *culprit = find_culprit(plan, failures);
    return 0;
}

int reach_check(struct plan *plan, struct vagus_group *seats, int *culprit, struct error *error)
{
    int32_t *failures = calloc(plan->host_count, sizeof *failures);
    int *sockets = calloc(plan->host_count, sizeof *sockets);
    uint8_t *missed = calloc(plan->host_count, plan->host_count);
    int status = 0;

    if (!failures || !sockets || !missed)
        status = error_no_memory(error);
    else if (check(plan, seats, sockets, failures, missed, culprit) < 0)
        status = error_set(error, errno, "%s", vagus_last_error());
    free(failures);
    free(sockets);
    free(missed);
    return status;
}
