#include "base/net/socket.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/file.h"

static int open_stream(int family)
{
    return socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static int set_option(int socket, int level, int option, int value)
{
    return setsockopt(socket, level, option, &value, sizeof value);
}

int socket_listen(const struct address *address, bool v6_only, struct error *error)
{
    int family = address->any.sa_family;
    int listener = open_stream(family);
    char text[ADDRESS_TEXT_SIZE];

    /* Accepted sockets inherit TCP_NODELAY. */
    if (listener >= 0 && set_option(listener, SOL_SOCKET, SO_REUSEADDR, 1) == 0 &&
        set_option(listener, IPPROTO_TCP, TCP_NODELAY, 1) == 0 &&
        (family != AF_INET6 || set_option(listener, IPPROTO_IPV6, IPV6_V6ONLY, v6_only) == 0) &&
        bind(listener, &address->any, address_size(address)) == 0 &&
        listen(listener, SOMAXCONN) == 0)
        return listener;
    file_close(listener);
    return error_system(error, "cannot listen on %s", address_text(address, text));
}

int socket_connect(const struct address *address, struct error *error)
{
    int stream = open_stream(address->any.sa_family);
    char text[ADDRESS_TEXT_SIZE];

    if (stream >= 0 && set_option(stream, IPPROTO_TCP, TCP_NODELAY, 1) == 0 &&
        (connect(stream, &address->any, address_size(address)) == 0 || errno == EINPROGRESS))
        return stream;
    file_close(stream);
    return error_system(error, "cannot connect to %s", address_text(address, text));
}

int socket_knock(const struct address *address, double seconds)
{
    struct pollfd probe = {socket_connect(address, NULL), POLLOUT, 0};
    int failure = ETIMEDOUT;

    if (probe.fd < 0)
        return -1;
    if (poll(&probe, 1, (int)(seconds * 1000)) > 0)
        getsockopt(probe.fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    file_close(probe.fd);
    errno = failure;
    return failure ? -1 : 0;
}

void socket_keep_alive(int stream)
{
    enum { IDLE_SECONDS = 30, PROBE_SECONDS = 10, PROBES = 3 };

    set_option(stream, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(stream, IPPROTO_TCP, TCP_KEEPIDLE, IDLE_SECONDS);
    set_option(stream, IPPROTO_TCP, TCP_KEEPINTVL, PROBE_SECONDS);
    set_option(stream, IPPROTO_TCP, TCP_KEEPCNT, PROBES);
}

void socket_keep_queue_short(int stream)
{
    enum { MOST_UNSENT = 128 << 10 };

    set_option(stream, IPPROTO_TCP, TCP_NOTSENT_LOWAT, MOST_UNSENT);
}

typedef int socket_call(int socket, __CONST_SOCKADDR_ARG address, socklen_t size);

/* Binds or connects a new socket. A long path is reached through a descriptor of its folder. */
static int open_local(const char *path, socket_call *call)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const size_t room = sizeof address.sun_path;
    const char *slash = strrchr(path, '/');
    int folder = -1;
    int length = snprintf(address.sun_path, room, "%s", path);

    if ((size_t)length >= room && slash) {
        char parent[PATH_MAX];

        if (file_path(parent, NULL, "%.*s/", (int)(slash - path), path) < 0 ||
            (folder = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0)
            return -1;
        length = snprintf(address.sun_path, room, "/proc/self/fd/%d%s", folder, slash);
    }

    errno = ENAMETOOLONG;
    int stream = (size_t)length < room ? open_stream(AF_UNIX) : -1;
    if (stream >= 0 && call(stream, (struct sockaddr *)&address, sizeof address) < 0) {
        file_close(stream);
        stream = -1;
    }
    file_close(folder);
    return stream;
}

static bool is_abandoned(const char *path)
{
    struct stat status;
    int probe = open_local(path, connect);

    file_close(probe);
    return probe < 0 && errno == ECONNREFUSED && lstat(path, &status) == 0 &&
           S_ISSOCK(status.st_mode);
}

int socket_listen_local(const char *path, mode_t mode, struct error *error)
{
    if (is_abandoned(path))
        unlink(path);

    int listener = open_local(path, bind);
    if (listener >= 0 && chmod(path, mode) == 0 && listen(listener, SOMAXCONN) == 0)
        return listener;
    file_close(listener);
    return error_system(error, "cannot listen on %s", path);
}

int socket_connect_local(const char *path, struct error *error)
{
    int stream = open_local(path, connect);

    return stream >= 0 ? stream : error_system(error, "cannot connect to %s", path);
}

int socket_own_address(int socket, struct address *address)
{
    socklen_t size = sizeof *address;

    memset(address, 0, sizeof *address);
    if (getsockname(socket, &address->any, &size) < 0)
        return -1;
    address_unmap(address);
    return 0;
}
