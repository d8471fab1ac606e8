/* The library for LD_PRELOAD that map.h describes. It changes only IPv4 addresses of the job's
 * hosts. It runs inside other people's programs, so it uses nothing but libc, and prints nothing.
 */
#include <arpa/inet.h>
#include <dlfcn.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "base/net/passing.h"
#include "mpi/bridge/map.h"

enum { NO_HOST = -1, ACCEPT_MILLISECONDS = 5000 };

typedef int address_taker(int socket, const struct sockaddr *address, socklen_t size);
typedef int address_giver(int socket, struct sockaddr *address, socklen_t *size);

static struct {
    address_taker *bind, *connect;
    address_giver *getsockname, *getpeername;
    int (*accept4)(int, struct sockaddr *, socklen_t *, int);
    int (*getifaddrs)(struct ifaddrs **);
    int (*ioctl)(int, unsigned long, void *);
} libc;

static struct {
    struct sockaddr_un seat;
    int own, count;
    in_addr_t real[BRIDGE_MOST_HOSTS]; /* 0 for one that is out of reach */
} map;

#define FIND_IN_LIBC(name) (*(void **)&libc.name = dlsym(RTLD_NEXT, #name))

static void set_up_once(void)
{
    const char *text = getenv(BRIDGE_VARIABLE);
    char *copy = text ? strdup(text) : NULL, *rest = copy;
    const char *seat = strsep(&rest, ","), *own = strsep(&rest, ",");

    FIND_IN_LIBC(bind);
    FIND_IN_LIBC(connect);
    FIND_IN_LIBC(getsockname);
    FIND_IN_LIBC(getpeername);
    FIND_IN_LIBC(accept4);
    FIND_IN_LIBC(getifaddrs);
    FIND_IN_LIBC(ioctl);
    if (seat && own) {
        map.seat = bridge_address(seat);
        map.own = (int)strtol(own, NULL, 10);
    }
    while (rest && map.count < BRIDGE_MOST_HOSTS)
        inet_pton(AF_INET, strsep(&rest, ","), &map.real[map.count++]);
    free(copy);
}

/* Another library's constructor may call us before ours would have run. */
static void set_up(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, set_up_once);
}

/* ---- Addresses ---- */

static struct sockaddr_in *as_ipv4(const struct sockaddr *address, socklen_t size)
{
    return address && size >= sizeof(struct sockaddr_in) && address->sa_family == AF_INET
               ? (struct sockaddr_in *)address
               : NULL;
}

static int host_in(uint32_t network, const struct sockaddr_in *address)
{
    uint32_t offset = address ? ntohl(address->sin_addr.s_addr) - network - 1 : UINT32_MAX;

    return offset < (uint32_t)map.count ? (int)offset : NO_HOST;
}

static struct sockaddr_in with_host(struct sockaddr_in address, uint32_t network, int host)
{
    address.sin_addr.s_addr = htonl(network + (uint32_t)host + 1);
    return address;
}

static int show_peer(struct sockaddr *address, const socklen_t *size, socklen_t room, int result)
{
    struct sockaddr_in *peer = result >= 0 && size ? as_ipv4(address, room) : NULL;
    int host = host_in(BRIDGE_ALIASES, peer);

    for (int i = 0; peer && host == NO_HOST && i < map.count; i++)
        if (map.real[i] != 0 && map.real[i] == peer->sin_addr.s_addr)
            host = i;
    if (peer && host != NO_HOST)
        *peer = with_host(*peer, BRIDGE_NETWORK, host);
    return result;
}

static bool is_own(const struct sockaddr *address)
{
    const struct sockaddr_in *ipv4 = as_ipv4(address, sizeof *address);

    return ipv4 && map.own < map.count && ipv4->sin_addr.s_addr == map.real[map.own];
}

static void show_own(struct sockaddr *address, struct sockaddr *netmask)
{
    if (!is_own(address))
        return;
    *(struct sockaddr_in *)address =
        with_host(*(struct sockaddr_in *)address, BRIDGE_NETWORK, map.own);
    if (netmask)
        ((struct sockaddr_in *)netmask)->sin_addr.s_addr = htonl(BRIDGE_NETMASK);
}

/* ---- Connections that cross ---- */

/* Anyone on this machine could connect to the listener too, so only the program's own is taken. */
static int accept_own(int listener, int program)
{
    struct sockaddr_in wanted = {0}, found = {0};

    libc.getsockname(program, (struct sockaddr *)&wanted, &(socklen_t){sizeof wanted});
    for (int ready;
         (ready = poll(&(struct pollfd){listener, POLLIN, 0}, 1, ACCEPT_MILLISECONDS));) {
        int far_end = ready < 0
                          ? -1
                          : libc.accept4(listener, (struct sockaddr *)&found,
                                         &(socklen_t){sizeof found}, SOCK_NONBLOCK | SOCK_CLOEXEC);

        if (far_end >= 0 && found.sin_port == wanted.sin_port &&
            found.sin_addr.s_addr == wanted.sin_addr.s_addr)
            return far_end;
        if (far_end >= 0)
            close(far_end);
        else if (errno != EINTR)
            break;
    }
    return -1;
}

static bool hand_to_seat(int far_end, struct bridge_request request)
{
    int seat = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool sent = far_end >= 0 &&
                libc.connect(seat, (struct sockaddr *)&map.seat, sizeof map.seat) == 0 &&
                TEMP_FAILURE_RETRY(passing_send(seat, far_end, &request, sizeof request)) == 0;

    close(seat);
    close(far_end);
    return sent;
}

/* The program's socket keeps its number and its options. If the far host refuses, it is closed. */
static int cross(int program, int host, uint16_t port)
{
    struct sockaddr_in near =
        with_host((struct sockaddr_in){.sin_family = AF_INET}, BRIDGE_ALIASES, host);
    struct sockaddr *address = (struct sockaddr *)&near;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    int result = -1;

    if (libc.bind(listener, address, sizeof near) == 0 && listen(listener, SOMAXCONN) == 0 &&
        libc.getsockname(listener, address, &(socklen_t){sizeof near}) == 0)
        result = libc.connect(program, address, sizeof near);

    int cause = errno;
    if ((result == 0 || cause == EINPROGRESS) &&
        !hand_to_seat(accept_own(listener, program),
                      (struct bridge_request){(uint16_t)host, port})) {
        result = -1;
        cause = EHOSTUNREACH;
    }
    close(listener);
    errno = cause;
    return result;
}

/* ---- What it stands in for. The parameters have glibc's types. ---- */

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

int connect(int socket, __CONST_SOCKADDR_ARG address, socklen_t size)
{
    const struct sockaddr_in *shown = as_ipv4(address.__sockaddr__, size);

    set_up();

    int host = host_in(BRIDGE_NETWORK, shown);
    if (!shown || host == NO_HOST)
        return libc.connect(socket, address.__sockaddr__, size);
    if (map.real[host] == 0)
        return cross(socket, host, ntohs(shown->sin_port));

    struct sockaddr_in real = *shown;
    real.sin_addr.s_addr = map.real[host];
    return libc.connect(socket, (struct sockaddr *)&real, sizeof real);
}

int bind(int socket, __CONST_SOCKADDR_ARG address, socklen_t size)
{
    const struct sockaddr_in *shown = as_ipv4(address.__sockaddr__, size);

    set_up();
    if (!shown || host_in(BRIDGE_NETWORK, shown) != map.own)
        return libc.bind(socket, address.__sockaddr__, size);

    struct sockaddr_in real = *shown;
    real.sin_addr.s_addr = map.real[map.own];
    return libc.bind(socket, (struct sockaddr *)&real, sizeof real);
}

int accept4(int socket, __SOCKADDR_ARG address, socklen_t *size, int flags)
{
    socklen_t room = size ? *size : 0;

    set_up();
    return show_peer(address.__sockaddr__, size, room,
                     libc.accept4(socket, address.__sockaddr__, size, flags));
}

int accept(int socket, __SOCKADDR_ARG address, socklen_t *size)
{
    return accept4(socket, address, size, 0);
}

int getpeername(int socket, __SOCKADDR_ARG address, socklen_t *size)
{
    socklen_t room = *size;

    set_up();
    return show_peer(address.__sockaddr__, size, room,
                     libc.getpeername(socket, address.__sockaddr__, size));
}

int getsockname(int socket, __SOCKADDR_ARG address, socklen_t *size)
{
    socklen_t room = *size;

    set_up();
    return show_peer(address.__sockaddr__, size, room,
                     libc.getsockname(socket, address.__sockaddr__, size));
}

int getifaddrs(struct ifaddrs **all)
{
    set_up();

    int result = libc.getifaddrs(all);
    for (struct ifaddrs *each = result == 0 ? *all : NULL; each; each = each->ifa_next)
        show_own(each->ifa_addr, each->ifa_netmask);
    return result;
}

int ioctl(int socket, unsigned long request, ...)
{
    va_list rest;

    va_start(rest, request);
    void *argument = va_arg(rest, void *);
    va_end(rest);
    set_up();

    int result = libc.ioctl(socket, request, argument);
    if (result < 0)
        return result;
    if (request == SIOCGIFADDR)
        show_own(&((struct ifreq *)argument)->ifr_addr, NULL);
    if (request == SIOCGIFNETMASK) {
        struct ifreq same = *(struct ifreq *)argument;

        if (libc.ioctl(socket, SIOCGIFADDR, &same) == 0)
            show_own(&same.ifr_addr, &((struct ifreq *)argument)->ifr_netmask);
    }
    if (request == SIOCGIFCONF) {
        const struct ifconf *list = argument;

        for (size_t i = 0; list->ifc_req && i < (size_t)list->ifc_len / sizeof(struct ifreq); i++)
            show_own(&list->ifc_req[i].ifr_addr, NULL);
    }
    return result;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
