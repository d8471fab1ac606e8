#include "monitor/monitor.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/log.h"
#include "base/net/socket.h"
#include "base/user_name.h"
#include "control/state_folder.h"
#include "ganglia/stream/stream.h"

void monitor_take_option(struct monitor *monitor, int option, const char *value)
{
    *(option == MONITOR_OPTION_DIR        ? &monitor->dir
      : option == MONITOR_OPTION_RRD_ROOT ? &monitor->rrd_root
                                          : &monitor->socket) = value;
}

static int find_socket(const struct monitor *monitor, char path[PATH_MAX], struct error *error)
{
    if (monitor->socket)
        return file_path(path, error, "%s", monitor->socket);
    if (!monitor->rrd_root) {
        int result = state_find_socket(monitor->dir, STATE_STREAM_SOCKET, path, error);

        if (result == 0 || errno != ENOENT)
            return result;
    }
    return file_path(path, error, "%s/" STREAM_JOURNAL_FOLDER "/" STATE_STREAM_SOCKET,
                     monitor->rrd_root ? monitor->rrd_root : STREAM_DEFAULT_RRD_ROOT);
}

int monitor_connect(struct monitor *monitor, struct error *error)
{
    char path[PATH_MAX];

    if (find_socket(monitor, path, error) < 0)
        return -1;
    monitor->connection = (struct connection){.socket = socket_connect_local(path, NULL)};
    if (monitor->connection.socket < 0)
        return error_system(error, "cannot reach gmetad at %s (see --dir, --rrd-root, --socket)",
                            path);
    return 0;
}

static int read_failure(struct unpack *body, struct error *error)
{
    const char *failure = unpack_string(body);

    return *failure ? error_set(error, EIO, "%s", failure) : 0;
}

/* `body` is left at what follows the error. */
static int await_done(struct monitor *monitor, double seconds, struct unpack *body,
                      struct error *error)
{
    struct connection *connection = &monitor->connection;
    double deadline = clock_monotonic() + seconds;
    uint16_t type;

    for (;;) {
        while (connection_next(connection, &type, body))
            if (type == STREAM_DONE)
                return read_failure(body, error);
        if (connection->broken)
            return error_set(error, connection->broken, "gmetad stopped before it was done");
        if (clock_monotonic() >= deadline)
            return error_set(error, ETIMEDOUT, "gmetad does not answer; is it of this release?");
        connection_wait(connection, NULL, 0, deadline - clock_monotonic());
    }
}

int monitor_await(struct monitor *monitor, double seconds, struct error *error)
{
    return await_done(monitor, seconds, &(struct unpack){0}, error);
}

json_t *monitor_ask(struct monitor *monitor, json_t *request)
{
    json_object_set_new(request, "user", json_of_text(user_own_name()));

    char *text = json_dumps(request, JSON_COMPACT);
    json_t *answer = NULL;
    struct unpack body;
    struct error error;

    json_decref(request);
    error_no_memory(&error);
    if (text && monitor_connect(monitor, &error) == 0) {
        pack_string(connection_begin(&monitor->connection, STREAM_ASK), text);
        connection_end(&monitor->connection);
        if (await_done(monitor, connection_timeout(), &body, &error) == 0)
            answer = json_loads(unpack_string(&body), 0, NULL);
        connection_close(&monitor->connection);
    }
    free(text);
    if (!answer)
        log_error("%s", error.text);
    return answer;
}
