#include "mpi/seat/plan.h"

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
        if (strcmp(plan->hosts[i].first->address, address) == 0)
            return &plan->hosts[i];
    return NULL;
}

static void group_by_host(struct plan *plan, int own_seat)
{
    for (int seat = 0; seat < plan->seat_count; seat++) {
        const struct introduction *said = &plan->seats[seat];
        const struct host *known = plan_find_host(plan, said->address);
        int index = known ? (int)(known - plan->hosts) : plan->host_count++;

        if (!known)
            plan->hosts[index] = (struct host){said, seat, 0, load_u16(said->cores)};
        if (seat == own_seat) {
            plan->own_host = index;
            plan->own_rank = plan->hosts[index].ranks;
        }
        plan->hosts[index].ranks++;
    }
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
    if (!plan->seats || !plan->hosts)
        return error_no_memory(error);
    if (introduce(plan, &own, error) < 0)
        return -1;
    if (exchange(plan, seats, &own) < 0)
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
}
