#include "worker/clients.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/file.h"
#include "base/net/acceptor.h"
#include "base/net/socket.h"
#include "control/state_folder.h"
#include "wire/tunnels.h"

struct clients {
    struct worker *worker;
    uint32_t last_tunnel;
    size_t most_tunnels;
    struct listener {
        struct acceptor *acceptor;
        char path[PATH_MAX];
    } in_state, in_scratch;
};

static void on_identified(void *context, int socket, uid_t user, const char *name)
{
    struct clients *clients = context;
    struct worker *worker = clients->worker;

    if (!worker->link) {
        file_close(socket);
        return;
    }
    if (!user_admit(socket, tunnels_count(worker->tunnels, user),
                    tunnels_count(worker->tunnels, TUNNELS_ANY_USER), clients->most_tunnels))
        return;
    message_send(worker->link, &(Pb__TunnelOpen){MESSAGE(tunnel_open),
                                                 .tunnel = ++clients->last_tunnel, .user = name});
    tunnels_add_for(worker->tunnels, clients->last_tunnel, socket, user);
}

static void on_accepted(void *context, int socket, const struct address *peer UNUSED)
{
    struct clients *clients = context;

    user_identify(clients->worker->offload, socket, on_identified, clients);
}

static int listen_in(struct clients *clients, struct listener *listener, const char *folder,
                     struct error *error)
{
    if (file_path(listener->path, error, "%s/" STATE_CONTROL_SOCKET, folder) < 0)
        return -1;

    int socket = socket_listen_local(listener->path, 0666, error);
    if (socket < 0)
        return -1;
    listener->acceptor = acceptor_create(clients->worker->base, socket, on_accepted, clients);
    return listener->acceptor ? 0 : error_no_memory(error);
}

struct clients *clients_create(struct worker *worker, struct error *error)
{
    struct clients *clients = calloc(1, sizeof *clients);

    if (!clients) {
        error_no_memory(error);
        return NULL;
    }
    clients->worker = worker;
    clients->most_tunnels = MIN((size_t)getdtablesize() / 2, TUNNELS_MAX); /* tasks need the rest */
    if (listen_in(clients, &clients->in_state, worker->settings->folder, error) < 0 ||
        listen_in(clients, &clients->in_scratch, worker->scratch, error) < 0) {
        clients_destroy(clients);
        return NULL;
    }
    return clients;
}

void clients_destroy(struct clients *clients)
{
    if (!clients)
        return;
    /* The warden removes the one in the scratch folder, whose disk may hang. */
    if (clients->in_state.acceptor)
        unlink(clients->in_state.path);
    acceptor_destroy(clients->in_state.acceptor);
    acceptor_destroy(clients->in_scratch.acceptor);
    free(clients);
}
