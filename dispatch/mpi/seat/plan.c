#include "mpi/seat/plan.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/cgroup/cgroup.h"
#include "base/file.h"
#include "base/net/socket.h"
#include "control/ranks/seat.h"
#include "mpi/bridge/map.h"

static void store_u16(uint8_t bytes[2], unsigned value)
{
    bytes[0] = value >> 8;
    bytes[1] = value & 0xff;
}

static int load_u16(const uint8_t bytes[2])
{
    return bytes[0] << 8 | bytes[1];
}

uint16_t plan_port_of(const struct host *host)
{
    return load_u16(host->first->port);
}

static int introduce(struct plan *plan, struct introduction *own, struct error *error)
{
    struct cgroup_limits limits;
    struct address address;

    snprintf(own->address, sizeof own->address, "%s", getenv("VAGUS_ADDRESS"));
    if (address_parse(own->address, 0, &address, error) < 0 ||
        (plan->listener = socket_listen(&address, false, error)) < 0)
        return -1;
    socket_own_address(plan->listener, &address);
    store_u16(own->port, address_port(&address));
    gethostname(own->host_name, sizeof own->host_name - 1);
    cgroup_read_limits("/proc", "/sys", &limits);
    store_u16(own->cores, (unsigned)ceil(cgroup_usable_cores(&limits)));
    return 0;
}

static int exchange(struct plan *plan, struct vagus_group *seats, const struct introduction *own)
{
    uint64_t token = 0;

    if (vagus_send(seats, own, sizeof *own, VAGUS_BYTE, 0, 0) < 0)
        return -1;
    for (int seat = 0; vagus_rank(seats) == 0 && seat < plan->seat_count; seat++)
        if (vagus_recv(seats, &plan->seats[seat], sizeof *own, VAGUS_BYTE, seat, 0, VAGUS_FOREVER,
                       NULL) < 0)
            return -1;
    if (getentropy(&token, sizeof token) < 0 ||
        vagus_broadcast(seats, &token, 1, VAGUS_UINT64, 0) < 0)
        return -1;
    snprintf(plan->doors, sizeof plan->doors, "%016" PRIx64, token);
    return vagus_broadcast(seats, plan->seats, plan->seat_count * sizeof *own, VAGUS_BYTE, 0);
}

const struct host *plan_find_host(const struct plan *plan, const char *address)
{
    for (int i = 0; i < plan->host_count; i++)
        if (strcmp(plan->hosts[i].mpi_address, address) == 0)
            return &plan->hosts[i];
    return NULL;
}

void plan_bridge(struct plan *plan)
{
    plan->is_bridged = true;
    for (int i = 0; i < plan->host_count; i++)
        inet_ntop(AF_INET, &(struct in_addr){htonl(BRIDGE_NETWORK + (uint32_t)i + 1)},
                  plan->hosts[i].mpi_address, ADDRESS_TEXT_SIZE);
}

/* Leaves each seat's network in `host_of`. Seats of the first release know nothing of this, and are
 * in no job that spans. */
static int exchange_networks(struct plan *plan, struct vagus_group *seats)
{
    const char *text = getenv(SEAT_NETWORK_VARIABLE);
    int32_t own = text ? (int32_t)strtol(text, NULL, 10) : -1;

    plan->spans = own >= 0;
    if (!plan->spans)
        return 0;
    plan->host_of[vagus_rank(seats)] = own;
    return vagus_allreduce(seats, plan->host_of, plan->host_of, plan->seat_count, VAGUS_INT32,
                           VAGUS_SUM);
}

static int find_or_add_host(struct plan *plan, int seat, int network)
{
    const struct introduction *said = &plan->seats[seat];

    for (int i = 0; i < plan->host_count; i++)
        if (plan->hosts[i].network == network &&
            strcmp(plan->hosts[i].mpi_address, said->address) == 0)
            return i;

    struct host *host = &plan->hosts[plan->host_count];
    *host = (struct host){said, seat, .cores = load_u16(said->cores), .network = network};
    memcpy(host->mpi_address, said->address, sizeof host->mpi_address);
    return plan->host_count++;
}

static void group_by_host(struct plan *plan, int own_seat)
{
    for (int seat = 0; seat < plan->seat_count; seat++) {
        int index = plan->host_of[seat] = find_or_add_host(plan, seat, plan->host_of[seat]);

        if (seat == own_seat) {
            plan->own_host = index;
            plan->own_rank = plan->hosts[index].ranks;
        }
        plan->hosts[index].ranks++;
    }
    if (plan->host_count == 1)
        snprintf(plan->hosts[0].mpi_address, ADDRESS_TEXT_SIZE, "127.0.0.1");
    for (int i = 0; i < plan->own_host; i++)
        plan->own_rank += plan->hosts[i].ranks;
}

int plan_make(struct plan *plan, struct vagus_group *seats, struct error *error)
{
    struct introduction own = {0};

    plan->listener = -1;
    plan->seat_count = vagus_size(seats);
    plan->seats = calloc(plan->seat_count, sizeof *plan->seats);
    plan->hosts = calloc(plan->seat_count, sizeof *plan->hosts);
    plan->host_of = calloc(plan->seat_count, sizeof *plan->host_of);
    if (!plan->seats || !plan->hosts || !plan->host_of)
        return error_no_memory(error);
    if (introduce(plan, &own, error) < 0)
        return -1;
    if (exchange(plan, seats, &own) < 0 || exchange_networks(plan, seats) < 0)
        return error_set(error, errno, "%s", vagus_last_error());
    group_by_host(plan, vagus_rank(seats));
    return 0;
}

void plan_release(struct plan *plan)
{
    if (plan->seat_count > 0)
        file_close(plan->listener);
    free(plan->seats);
    free(plan->hosts);
    free(plan->host_of);
}
