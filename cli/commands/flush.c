/* vagus flush: has gmetad bring its RRD files up to date. */
#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "base/file.h"
#include "base/net/socket.h"
#include "command/command.h"
#include "control/client/connection.h"
#include "control/state_folder.h"
#include "ganglia/stream/stream.h"

extern const struct command command_flush;

enum { OPTION_DIR = 256, OPTION_RRD_ROOT, OPTION_SOCKET };

static const struct option options[] = {
    {"dir", required_argument, NULL, OPTION_DIR},
    {"rrd-root", required_argument, NULL, OPTION_RRD_ROOT},
    {"socket", required_argument, NULL, OPTION_SOCKET},
    {0},
};

static int find_socket(const char *dir, const char *rrd_root, char path[PATH_MAX],
                       struct error *error)
{
    if (!rrd_root) {
        int result = state_find_socket(dir, STATE_STREAM_SOCKET, path, error);

        if (result == 0 || errno != ENOENT)
            return result;
    }
    return file_path(path, error, "%s/" STREAM_JOURNAL_FOLDER "/" STATE_STREAM_SOCKET,
                     rrd_root ? rrd_root : STREAM_DEFAULT_RRD_ROOT);
}

static int await_answer(struct connection *connection, struct error *error)
{
    struct unpack body;
    uint16_t type;

    while (!connection_next(connection, &type, &body) || type != STREAM_FLUSHED) {
        if (connection->broken)
            return error_set(error, connection->broken,
                             "gmetad stopped before it was done; the rest is in its journal");
        connection_wait(connection, NULL, 0, INFINITY);
    }

    const char *failure = unpack_string(&body);
    return *failure ? error_set(error, EIO, "the RRDs are not up to date: %s", failure) : 0;
}

static int flush(const char *path, struct error *error)
{
    struct connection connection = {.socket = socket_connect_local(path, NULL)};

    if (connection.socket < 0)
        return error_system(error, "cannot reach gmetad at %s (see --dir, --rrd-root, --socket)",
                            path);
    connection_begin(&connection, STREAM_FLUSH);
    connection_end(&connection);

    int result = await_answer(&connection, error);
    connection_close(&connection);
    return result;
}

static int run(int argc, char **argv)
{
    const char *dir = NULL, *rrd_root = NULL, *socket = NULL;
    char found[PATH_MAX];
    struct error error;

    for (int option; (option = command_next_option(&command_flush, argc, argv, "", options)) != -1;)
        *(option == OPTION_DIR ? &dir : option == OPTION_RRD_ROOT ? &rrd_root : &socket) = optarg;
    if (optind < argc)
        return command_misused(&command_flush, "unexpected argument \"%s\"", argv[optind]);
    if ((!socket && find_socket(dir, rrd_root, found, &error) < 0) ||
        flush(socket ? socket : found, &error) < 0)
        return command_failed(&error);
    return EXIT_DONE;
}

const struct command command_flush = {
    .name = "flush",
    .topic = TOPIC_MONITORING,
    .summary = "bring the RRD files up to date, for a backup or another reader",
    .help = "Usage: vagus flush [OPTION...]\n"
            "Returns once every sample that gmetad has taken is in its RRD file, and on disk.\n"
            "\n"
            "  --dir FOLDER       the state folder of `vagus up`\n"
            "  --rrd-root FOLDER  the rrd_rootdir of a gmetad that runs alone\n"
            "  --socket PATH      its stream_socket, if gmetad.conf names one\n",
    .run = run,
};
