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

static void try_all(const struct plan *plan, struct vagus_group *seats, int *sockets,
                    int32_t *failures)
{
    double deadline = clock_monotonic() + CONNECT_SECONDS;

    for (int i = 0; i < plan->host_count; i++)
        if ((sockets[i] = start_connecting(&plan->hosts[i])) < 0)
            sockets[i] = -errno;
    for (int i = 0; i < plan->host_count; i++) {
        int failure = sockets[i] < 0 ? -sockets[i] : finish_connecting(sockets[i], deadline);

        if (failure && failures[plan->own_host] == 0)
            log_error("%s cannot reach %s at %s: %s", vagus_node_of(seats, vagus_rank(seats)),
                      vagus_node_of(seats, plan->hosts[i].seat), plan->hosts[i].first->address,
                      strerror(failure));
        failures[i] += failure != 0;
        failures[plan->own_host] += failure != 0;
    }
}

int reach_check(const struct plan *plan, struct vagus_group *seats, int *culprit,
                struct error *error)
{
    int32_t *failures = calloc(plan->host_count, sizeof *failures);
    int *sockets = calloc(plan->host_count, sizeof *sockets);
    int status = failures && sockets ? 0 : error_no_memory(error);

    *culprit = -1;
    if (failures && sockets) {
        if (plan->hosts[plan->own_host].seat == vagus_rank(seats))
            try_all(plan, seats, sockets, failures);
        if (vagus_allreduce(seats, failures, failures, plan->host_count, VAGUS_INT32, VAGUS_SUM) <
            0)
            status = error_set(error, errno, "%s", vagus_last_error());

        /* The best nodes come first, so a tie goes against the later one. */
        for (int i = 0; i < plan->host_count; i++)
            if (failures[i] > 0 && (*culprit < 0 || failures[i] >= failures[*culprit]))
                *culprit = i;
    }
    free(failures);
    free(sockets);
    return status;
}
