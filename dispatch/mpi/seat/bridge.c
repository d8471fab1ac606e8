#include "mpi/seat/bridge.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <stdlib.h>

#include "base/file.h"
#include "base/loop.h"
#include "base/net/passing.h"
#include "calls/request.h"
#include "control/job/wrapping.h"
#include "keeper/keeper.h"
#include "mpi/bridge/map.h"

struct bridge {
    const struct plan *plan;
    struct vagus_group *seats;
    char name[BRIDGE_NAME_SIZE];
    int socket, library;
    struct event *requests;
};

/* A host's seats share the work of what comes in. */
static int seat_on(const struct plan *plan, const struct host *host)
{
    int turn = plan->own_rank % host->ranks;

    for (int seat = host->seat; seat < plan->seat_count; seat++)
        if (plan->host_of[seat] == host - plan->hosts && turn-- == 0)
            return seat;
    return host->seat;
}

static void on_request(evutil_socket_t socket, short what UNUSED, void *context)
{
    const struct bridge *bridge = context;
    const struct plan *plan = bridge->plan;
    struct engine *engine = bridge->seats->engine;
    struct in_addr alias = {htonl(BRIDGE_ALIASES + (uint32_t)plan->own_host + 1)};
    char source[INET_ADDRSTRLEN];
    struct bridge_request request;
    int connection = passing_receive(socket, &request, sizeof request);

    if (connection < 0 || request.host >= plan->host_count) {
        file_close(connection);
        return;
    }

    struct pack *body = engine_begin(engine, KEEPER_TUNNEL);
    pack_u32(body, (uint32_t)seat_on(plan, &plan->hosts[request.host]));
    pack_u32(body, (uint32_t)connection);
    pack_u16(body, request.port);
    pack_string(body, inet_ntop(AF_INET, &alias, source, sizeof source));
    engine_end(engine);
}

static int open_up(struct bridge *bridge, struct event_base *base, struct error *error)
{
    struct sockaddr_un address = bridge_address(bridge->name);
    char library[PATH_MAX];

    if (file_path(library, error, "%s/lib/vagus/mpi-bridge.so", getenv("VAGUS_PREFIX")) < 0)
        return -1;
    if ((bridge->library = open(library, O_RDONLY | O_CLOEXEC)) < 0)
        return error_system(error, "cannot open %s", library);
    bridge->socket = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (setsockopt(bridge->socket, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) < 0 ||
        bind(bridge->socket, (struct sockaddr *)&address, sizeof address) < 0)
        return error_system(error, "cannot listen for MPI's connections");
    bridge->requests = event_new(base, bridge->socket, EV_READ | EV_PERSIST, on_request, bridge);
    return bridge->requests && event_add(bridge->requests, NULL) == 0 ? 0 : error_no_memory(error);
}

struct bridge *bridge_create(struct event_base *base, const struct plan *plan,
                             struct vagus_group *seats, struct error *error)
{
    struct bridge *bridge = malloc(sizeof *bridge);

    if (!bridge) {
        error_no_memory(error);
        return NULL;
    }
    *bridge = (struct bridge){.plan = plan, .seats = seats, .socket = -1, .library = -1};
    snprintf(bridge->name, sizeof bridge->name, "vagus-mpi/%s/%d/bridge", plan->doors,
             plan->own_rank);
    if (open_up(bridge, base, error) == 0)
        return bridge;
    bridge_destroy(bridge);
    return NULL;
}

void bridge_destroy(struct bridge *bridge)
{
    if (!bridge)
        return;
    loop_free_event(bridge->requests);
    file_close(bridge->socket);
    file_close(bridge->library);
    free(bridge);
}

void bridge_add_variables(const struct bridge *bridge, struct pack *variables)
{
    const char *preloaded = getenv("LD_PRELOAD");

    if (!bridge)
        return;

    /* The loader splits paths at spaces and colons, which this one never has. */
    pack_format(variables, "LD_PRELOAD=%s /proc/%d/fd/%d", preloaded ? preloaded : "", getpid(),
                bridge->library);
    pack_format(variables, WRAPPING_OWN_VARIABLES "=LD_PRELOAD " BRIDGE_VARIABLE);
    pack_format(variables, BRIDGE_VARIABLE "=%s,%d", bridge->name, bridge->plan->own_host);
    for (const struct host *host = bridge->plan->hosts;
         host < bridge->plan->hosts + bridge->plan->host_count; host++)
        string_list_join(variables, host->is_out_of_reach ? "-" : host->first->address);
}
