#include "worker/clients.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/net/acceptor.h"
#include "base/net/socket.h"
#include "control/state_folder.h"
#include "wire/tunnels.h"

struct clients {
    struct worker *worker;
    uint32_t last_tunnel;
    struct door {
        struct acceptor *acceptor;
        char path[PATH_MAX];
    } doors[2];
};

static void on_identified(void *context, int socket, uid_t user UNUSED, const char *name)
{
    struct clients *clients = context;
    struct worker *worker = clients->worker;

    if (!worker->link) {
        file_close(socket);
        return;
    }
    message_send(worker->link, &(Pb__TunnelOpen){MESSAGE(tunnel_open),
                                                 .tunnel = ++clients->last_tunnel, .user = name});
    tunnels_add(worker->tunnels, clients->last_tunnel, socket);
}

static void on_accepted(void *context, int socket, const struct address *peer UNUSED)
{
    struct clients *clients = context;

    user_identify(clients->worker->offload, socket, on_identified, clients);
}

static int open_door(struct clients *clients, struct door *door, const char *folder,
                     struct error *error)
{
    if (file_path(door->path, error, "%s/" STATE_CONTROL_SOCKET, folder) < 0)
        return -1;

    int listener = socket_listen_local(door->path, 0666, error);
    if (listener < 0)
        return -1;
    door->acceptor = acceptor_create(clients->worker->base, listener, on_accepted, clients);
    return door->acceptor ? 0 : error_no_memory(error);
}

struct clients *clients_create(struct worker *worker, struct error *error)
{
    struct clients *clients = calloc(1, sizeof *clients);

    if (!clients) {
        error_no_memory(error);
        return NULL;
    }
    clients->worker = worker;
    if (open_door(clients, &clients->doors[0], worker->settings->folder, error) < 0 ||
        open_door(clients, &clients->doors[1], worker->scratch, error) < 0) {
        clients_destroy(clients);
        return NULL;
    }
    return clients;
}

void clients_destroy(struct clients *clients)
{
    for (size_t i = 0; clients && i < sizeof clients->doors / sizeof *clients->doors; i++) {
        if (clients->doors[i].acceptor)
            unlink(clients->doors[i].path);
        acceptor_destroy(clients->doors[i].acceptor);
    }
    free(clients);
}
