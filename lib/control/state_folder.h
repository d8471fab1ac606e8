/* The state folder: where it is, and the names of what several programs look for in it. */
#pragma once

#include <limits.h>

#include "base/error.h"

#define STATE_SYSTEM_FOLDER "/run/vagus"
#define STATE_CLUSTER_KEY "cluster.key"
#define STATE_NODE_KEY "node.key"           /* that a node got for a token, or from `vagus add` */
#define STATE_CONTROL_SOCKET "control.sock" /* the dispatcher's, or a worker's way to it */
#define STATE_STREAM_SOCKET "gmetad.sock"

/* The folder to run in: `named` (from --dir) unless it is NULL, else $VAGUS_DIR, else the user's
 * default. It need not exist. */
int state_folder(const char *named, char path[PATH_MAX], struct error *error);

/* The socket `name` that a client should use: in the named folder or $VAGUS_DIR, whether it is
 * there or not; else the one that exists in the user's default folder or the system's. Fails with
 * ENOENT when none is named and none exists. */
int state_find_socket(const char *named, const char *name, char path[PATH_MAX],
                      struct error *error);

/* In a head's folder: the link to the socket of a node on this machine. Clients go through that one
 * while the head that serves is on another. */
int state_gateway(const char *folder, char path[PATH_MAX], struct error *error);
