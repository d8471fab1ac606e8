#include "farm/pool/gate.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <nettle/memops.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/file.h"
#include "base/net/socket.h"

/* The leader answers only during its calls, and may compute between them. */
enum { CONNECT_MILLISECONDS = 5000, ANSWER_MILLISECONDS = 3600 * 1000 };

static struct greeting greeting_of(const char *secret, const char *role, uint32_t number,
                                   const char *address)
{
    uint32_t wire = htole32(number);
    struct greeting greeting;
    char text[128];

    snprintf(text, sizeof text, "%s %u %s", role, number, address);
    memcpy(greeting.number, &wire, sizeof wire);
    digest_sign((const uint8_t *)secret, strlen(secret), text, greeting.proof);
    return greeting;
}

/* "@NAME" is in the abstract namespace, which each network namespace has to itself. */
static int open_local(const char *name, bool listens)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t size = offsetof(struct sockaddr_un, sun_path) + strlen(name);
    int stream = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | (listens ? SOCK_NONBLOCK : 0), 0);

    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "%s", name + 1);
    if (listens
            ? bind(stream, (struct sockaddr *)&address, size) == 0 && listen(stream, SOMAXCONN) == 0
            : connect(stream, (struct sockaddr *)&address, size) == 0)
        return stream;
    file_close(stream);
    return -1;
}

static bool is_own_user(int socket)
{
    struct ucred peer;

    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.uid == geteuid();
}

/* ---- The leader ---- */

/* Callers are known by their places, and entrances by those after them. */
static int watch(const struct gate *gate, int socket, unsigned place)
{
    return epoll_ctl(gate->descriptor, EPOLL_CTL_ADD, socket,
                     &(struct epoll_event){EPOLLIN, {.u32 = place}});
}

static int add_entrance(struct gate *gate, const struct entrance *entrance)
{
    size_t length = strlen(gate->addresses);

    if (entrance->listener < 0 ||
        watch(gate, entrance->listener, GATE_MOST_CALLERS + gate->entrance_count) < 0) {
        file_close(entrance->listener);
        return -1;
    }
    gate->entrances[gate->entrance_count++] = *entrance;
    snprintf(gate->addresses + length, sizeof gate->addresses - length, "%s%s", length ? "," : "",
             entrance->name);
    return 0;
}

struct gate *gate_create(struct error *error)
{
    struct gate *gate = calloc(1, sizeof *gate);
    struct entrance local = {0};
    uint64_t drawn[5];

    if (gate && (gate->descriptor = epoll_create1(EPOLL_CLOEXEC)) >= 0 &&
        getentropy(drawn, sizeof drawn) == 0) {
        for (size_t i = 0; i < 4; i++)
            snprintf(gate->secret + 16 * i, sizeof gate->secret - 16 * i, "%016" PRIx64, drawn[i]);
        snprintf(local.name, sizeof local.name, "@vagus-%016" PRIx64, drawn[4]);
        local.listener = open_local(local.name, true);
        if (add_entrance(gate, &local) == 0)
            return gate;
    }
    error_system(error, "cannot listen for workers");
    gate_destroy(gate);
    return NULL;
}

/* Returns its socket. */
static int let_go(struct gate *gate, struct caller *caller)
{
    if (!caller->entrance)
        return -1;
    epoll_ctl(gate->descriptor, EPOLL_CTL_DEL, caller->socket, NULL);
    caller->entrance = NULL;
    return caller->socket;
}

void gate_destroy(struct gate *gate)
{
    if (!gate)
        return;
    for (size_t i = 0; i < GATE_MOST_CALLERS; i++)
        file_close(let_go(gate, &gate->callers[i]));
    for (size_t i = 0; i < gate->entrance_count; i++)
        file_close(gate->entrances[i].listener);
    file_close(gate->descriptor);
    free(gate);
}

/* Connecting a datagram socket sends nothing, and has the kernel choose the source. */
static int find_source(const char *node_address, struct address *source)
{
    struct address node;

    if (address_parse(node_address, 1, &node, NULL) < 0 || address_is_loopback(&node))
        return -1;

    int probe = socket(node.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    int status =
        connect(probe, &node.any, address_size(&node)) < 0 ? -1 : socket_own_address(probe, source);
    file_close(probe);
    if (status == 0)
        address_set_port(source, 0);
    return status;
}

static bool has_entrance(const struct gate *gate, const struct address *host)
{
    for (size_t i = 0; i < gate->entrance_count; i++)
        if (memcmp(&gate->entrances[i].host, host, address_size(host)) == 0)
            return true;
    return false;
}

void gate_open_to(struct gate *gate, const struct survey *survey)
{
    size_t seen = survey->count;

    for (size_t i = 0; i < survey->count; i++)
        seen += (i + 1) * (size_t)survey->nodes[i].up;
    for (size_t i = 0; seen != gate->nodes_seen && i < survey->count &&
                       gate->entrance_count < GATE_MOST_ENTRANCES;
         i++) {
        struct entrance entrance = {0};
        struct address bound;

        if (find_source(survey->nodes[i].address, &entrance.host) < 0 ||
            has_entrance(gate, &entrance.host))
            continue;
        entrance.listener = socket_listen(&entrance.host, true, NULL);
        if (entrance.listener >= 0 && socket_own_address(entrance.listener, &bound) == 0)
            address_text(&bound, entrance.name);
        add_entrance(gate, &entrance);
    }
    gate->nodes_seen = seen;
}

static void take_call(struct gate *gate, const struct entrance *entrance)
{
    int socket = accept4(entrance->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    unsigned place = gate->next_caller;

    if (socket < 0 || (entrance == gate->entrances && !is_own_user(socket)) ||
        watch(gate, socket, place) < 0) {
        file_close(socket);
        return;
    }
    file_close(let_go(gate, &gate->callers[place]));
    gate->callers[place] = (struct caller){.socket = socket, .entrance = entrance};
    gate->next_caller = (place + 1) % GATE_MOST_CALLERS;
}

static int hear(struct gate *gate, struct caller *caller, uint32_t *number)
{
    const char *address = caller->entrance->name;
    ssize_t size = recv(caller->socket, (uint8_t *)&caller->greeting + caller->received,
                        sizeof caller->greeting - caller->received, 0);

    if (size > 0 && (caller->received += (size_t)size) < sizeof caller->greeting)
        return -1;
    memcpy(number, caller->greeting.number, sizeof *number);
    *number = le32toh(*number);

    struct greeting expected = greeting_of(gate->secret, "worker", *number, address);
    struct greeting own = greeting_of(gate->secret, "leader", *number, address);
    int socket = let_go(gate, caller);
    if (size > 0 && memeql_sec(&expected, &caller->greeting, sizeof expected) &&
        send(socket, &own, sizeof own, MSG_NOSIGNAL) == sizeof own)
        return socket;
    file_close(socket);
    return -1;
}

int gate_admit(struct gate *gate, uint32_t *number)
{
    struct epoll_event event;
    int socket = -1;

    for (int i = 0;
         i < GATE_MOST_CALLERS && socket < 0 && epoll_wait(gate->descriptor, &event, 1, 0) > 0; i++)
        if (event.data.u32 >= GATE_MOST_CALLERS)
            take_call(gate, &gate->entrances[event.data.u32 - GATE_MOST_CALLERS]);
        else
            socket = hear(gate, &gate->callers[event.data.u32], number);
    return socket;
}

/* ---- A worker ---- */

static bool becomes_ready(int socket, short events, int milliseconds)
{
    errno = ETIMEDOUT;
    return poll(&(struct pollfd){socket, events, 0}, 1, milliseconds) > 0;
}

static int greet(int socket, const char *secret, uint32_t number, const char *address)
{
    struct greeting own = greeting_of(secret, "worker", number, address), answer;
    struct greeting expected = greeting_of(secret, "leader", number, address);

    if (!becomes_ready(socket, POLLOUT, CONNECT_MILLISECONDS) ||
        send(socket, &own, sizeof own, MSG_NOSIGNAL) < 0 ||
        !becomes_ready(socket, POLLIN, ANSWER_MILLISECONDS))
        return -1;
    errno = EACCES;
    return recv(socket, &answer, sizeof answer, 0) == sizeof answer &&
                   memeql_sec(&answer, &expected, sizeof answer)
               ? 0
               : -1;
}

static int connect_to(const char *name)
{
    struct endpoint endpoint;
    struct address address;

    if (name[0] != '@')
        return endpoint_parse(name, 0, &endpoint, NULL) < 0 ||
                       address_parse(endpoint.host, endpoint.port, &address, NULL) < 0
                   ? -1
                   : socket_connect(&address, NULL);

    int socket = open_local(name, false);
    if (socket < 0 || is_own_user(socket))
        return socket;
    file_close(socket);
    errno = EACCES;
    return -1;
}

int gate_dial(const char *addresses, const char *secret, uint32_t number, struct error *error)
{
    char name[ADDRESS_TEXT_SIZE];

    error_set(error, EINVAL, "the pool's leader has no address");
    for (const char *rest = addresses; *rest; rest += strspn(rest, ",")) {
        size_t length = strcspn(rest, ",");

        snprintf(name, sizeof name, "%.*s", (int)length, rest);
        rest += length;

        int socket = connect_to(name);
        if (socket >= 0 && greet(socket, secret, number, name) == 0)
            return socket;
        error_system(error, "cannot reach the pool's leader at %s", name);
        file_close(socket);
    }
    return -1;
}
