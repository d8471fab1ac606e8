/* Orders to gmetad, on its local socket. */
#pragma once

#include <jansson.h>

#include "control/client/connection.h"

enum {
    MONITOR_OPTION_DIR = 256,
    MONITOR_OPTION_RRD_ROOT,
    MONITOR_OPTION_SOCKET,
    MONITOR_OPTION_END
};

// clang-format off
#define MONITOR_OPTIONS                                             \
    {"dir", required_argument, NULL, MONITOR_OPTION_DIR},           \
    {"rrd-root", required_argument, NULL, MONITOR_OPTION_RRD_ROOT}, \
    {"socket", required_argument, NULL, MONITOR_OPTION_SOCKET}
// clang-format on

#define MONITOR_OPTIONS_HELP                                             \
    "  --dir FOLDER       the state folder of `vagus up`\n"              \
    "  --rrd-root FOLDER  the rrd_rootdir of a gmetad that runs alone\n" \
    "  --socket PATH      its stream_socket, if gmetad.conf names one\n"

/* Start it zeroed. */
struct monitor {
    const char *dir, *rrd_root, *socket;
    struct connection connection;
};

void monitor_take_option(struct monitor *monitor, int option, const char *value);

/* After success, close the connection. */
int monitor_connect(struct monitor *monitor, struct error *error);

/* Waits until the last order is done. Fails with EIO and gmetad's words if that has refused it. */
int monitor_await(struct monitor *monitor, double seconds, struct error *error);

/* Connects, sends a STREAM_ASK, and closes. Takes over `request`, and adds the caller's name to it.
 * Prints the error and returns NULL if there is no answer. */
json_t *monitor_ask(struct monitor *monitor, json_t *request);
