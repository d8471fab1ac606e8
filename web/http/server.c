#include "http/server.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <string.h>

#include "base/loop.h"
#include "base/net/socket.h"
#include "base/string_list.h"
#include "http/reply.h"

enum { MOST_CONNECTIONS = 2048, IDLE_SECONDS = 20 };

/* Where ganglia-web is installed, so that bookmarks work with no setting. */
static const char default_prefix[] = "/ganglia";

struct server {
    struct MHD_Daemon *daemon;
    int listener; /* the daemon's */
    struct event *readable;
    struct event *due;
    server_handler *handler;
    void *context;
    char *prefix; /* a slash first and none last, or empty */
    bool on_loopback;
    struct pack host_names;
};

static bool host_is_ours(const struct server *server, const char *header)
{
    struct string_list names = string_list_of(&server->host_names);
    struct endpoint endpoint;
    struct address address;

    if (endpoint_parse(header, 0, &endpoint, NULL) < 0)
        return false;
    STRING_LIST_EACH (name, names)
        if (strcasecmp(name, endpoint.host) == 0)
            return true;
    return address_parse(endpoint.host, 0, &address, NULL) == 0 && address_is_loopback(&address);
}

static enum MHD_Result add_parameter(void *out, UNUSED enum MHD_ValueKind kind, const char *name,
                                     const char *value)
{
    text_add_encoded(out, name);
    text_add(out, "=");
    text_add_encoded(out, value ? value : "");
    text_add(out, "&");
    return MHD_YES;
}

/* The pages' links are relative, so they need the slash after the prefix. So is this one, since a
 * proxy may have a prefix of its own. */
static int redirect_into_prefix(const struct server *server, struct MHD_Connection *connection)
{
    const struct reply moved = {.status = MHD_HTTP_FOUND, .type = TYPE_TEXT};
    struct pack location = {0};

    text_format(&location, ".%s/?", strrchr(server->prefix, '/'));
    MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, add_parameter, &location);
    int result = -1;
    if (!location.failed) {
        location.data[location.size - 1] = '\0';
        result = reply_send(&moved, connection, "Location", (const char *)location.data);
    }
    pack_release(&location);
    return result;
}

static int answer(struct server *server, struct MHD_Connection *connection, const char *path)
{
    const char *host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host");
    size_t length = strlen(server->prefix);

    if (server->on_loopback && host && !host_is_ours(server, host))
        return reply_refuse(connection, MHD_HTTP_FORBIDDEN,
                            "Host: \"%.200s\" is not this machine's loopback; behind a proxy, add "
                            "the name to http_host_names in gmetad.conf",
                            host);
    /* A proxy may or may not have taken the prefix off. */
    if (length && strncmp(path, server->prefix, length) == 0) {
        if (!path[length])
            return redirect_into_prefix(server, connection);
        if (path[length] == '/')
            path += length;
    }
    return server->handler(server->context, connection, path);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, UNUSED const char *version,
                                  UNUSED const char *upload, size_t *upload_size, void **state)
{
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return reply_refuse(connection, MHD_HTTP_METHOD_NOT_ALLOWED,
                            "%.20s is not allowed: this server is read-only", method) == 0;
    if (*upload_size)
        return MHD_NO;
    /* Answering the first call, which brings only the headers, would end keep-alive. */
    if (!*state) {
        *state = context;
        return MHD_YES;
    }
    return answer(context, connection, path) == 0;
}

static unsigned count_connections(const struct server *server)
{
    return MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_CURRENT_CONNECTIONS)
        ->num_connections;
}

static void run(UNUSED evutil_socket_t socket, UNUSED short events, void *context)
{
    struct server *server = context;
    const unsigned connections = count_connections(server);
    MHD_UNSIGNED_LONG_LONG milliseconds;

    MHD_run(server->daemon);
    /* A server that was full listens again only in the run after the one that made room. */
    if (count_connections(server) < connections)
        loop_after(server->due, 0);
    else if (MHD_get_timeout(server->daemon, &milliseconds))
        loop_after(server->due, (double)milliseconds / 1000);
}

void server_resume(struct server *server, struct MHD_Connection *connection)
{
    MHD_resume_connection(connection);
    event_active(server->readable, EV_READ, 0);
}

static int copy_settings(struct server *server, const struct web_settings *settings,
                         struct error *error)
{
    const char *prefix = settings->prefix && *settings->prefix ? settings->prefix : default_prefix;

    prefix += strspn(prefix, "/");
    int length = (int)strlen(prefix);
    while (length && prefix[length - 1] == '/')
        length--;
    if (asprintf(&server->prefix, "%s%.*s", length ? "/" : "", length, prefix) < 0) {
        server->prefix = NULL;
        return error_no_memory(error);
    }

    server->on_loopback = address_is_loopback(&settings->address);
    string_list_add(&server->host_names, "localhost");
    for (size_t i = 0; i < settings->host_name_count; i++)
        string_list_add(&server->host_names, settings->host_names[i]);
    return server->host_names.failed ? error_no_memory(error) : 0;
}

static int start(struct server *server, struct event_base *base, const struct address *address,
                 struct error *error)
{
    const int listener = server->listener = socket_listen(address, false, error);

    if (listener < 0)
        return error_prefix(error, "the dashboard ");
    server->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, on_request, server,
        MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT, (unsigned)MOST_CONNECTIONS,
        MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS, MHD_OPTION_END);
    if (!server->daemon)
        return error_system(error, "cannot start the dashboard's server");

    int epoll = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    server->readable = event_new(base, epoll, EV_READ | EV_PERSIST, run, server);
    server->due = evtimer_new(base, run, server);
    if (!server->readable || !server->due || event_add(server->readable, NULL) < 0)
        return error_no_memory(error);
    /* Only its first run puts the listener into the epoll set. */
    loop_after(server->due, 0);
    return 0;
}

struct server *server_create(struct event_base *base, const struct web_settings *settings,
                             server_handler *handler, void *context, struct error *error)
{
    struct server *server = calloc(1, sizeof *server);

    if (!server) {
        error_no_memory(error);
        return NULL;
    }
    server->handler = handler;
    server->context = context;
    if (copy_settings(server, settings, error) < 0 ||
        start(server, base, &settings->address, error) < 0) {
        server_destroy(server);
        return NULL;
    }
    return server;
}

void server_destroy(struct server *server)
{
    if (!server)
        return;
    int saved = errno;
    loop_free_event(server->readable);
    loop_free_event(server->due);
    if (server->daemon) {
        /* This frees the port at once, even while a child that is starting has a copy. */
        shutdown(server->listener, SHUT_RDWR);
        MHD_stop_daemon(server->daemon);
    }
    pack_release(&server->host_names);
    free(server->prefix);
    free(server);
    errno = saved;
}
