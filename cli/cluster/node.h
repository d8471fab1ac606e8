/* A node, as `up` and `join` start it: a worker and a gmond under one name. */
#pragma once

#include <limits.h>

#include "cluster/account.h"
#include "cluster/channel.h"
#include "cluster/supervisor.h"
#include "control/key.h"

enum { NODE_MOST_SLOTS = 4096 };

/* The options that both commands take. Their other options are numbered after the last of these. */
enum node_option {
    NODE_OPTION_DIR = 256,
    NODE_OPTION_NAME,
    NODE_OPTION_SLOTS,
    NODE_OPTION_RESOURCE,
    NODE_OPTION_SHARE_GPUS,
    NODE_OPTION_LABEL,
    NODE_OPTION_NICE,
    NODE_OPTION_RESERVE_MEM,
    NODE_OPTION_MONITOR_USER,
    NODE_OPTION_END,
};

/* clang-format off */
#define NODE_WORKER_OPTIONS                                      \
    {"slots", required_argument, NULL, NODE_OPTION_SLOTS},       \
    {"resource", required_argument, NULL, NODE_OPTION_RESOURCE}, \
    {"share-gpus", no_argument, NULL, NODE_OPTION_SHARE_GPUS},   \
    {"label", required_argument, NULL, NODE_OPTION_LABEL},       \
    {"nice", required_argument, NULL, NODE_OPTION_NICE},         \
    {"reserve-mem", required_argument, NULL, NODE_OPTION_RESERVE_MEM}
#define NODE_OPTIONS                                                     \
    {"dir", required_argument, NULL, NODE_OPTION_DIR},                   \
    {"name", required_argument, NULL, NODE_OPTION_NAME},                 \
    {"monitor-user", required_argument, NULL, NODE_OPTION_MONITOR_USER}, \
    NODE_WORKER_OPTIONS
/* clang-format on */

#define NODE_WORKER_OPTIONS_HELP                                                             \
    "  --slots N              tasks at a time (default: the usable cores)\n"                 \
    "  --resource NAME=COUNT  a counted resource, such as licence=2; may repeat. GPUs are\n" \
    "                         found without it, and gpu=0 offers none\n"                     \
    "  --share-gpus           hand out GPUs that foreign processes use, too\n"               \
    "  --label NAME[=VALUE]   what --require can choose it by, such as ssd; may repeat\n"    \
    "  --nice N               run tasks at this niceness\n"                                  \
    "  --reserve-mem SIZE     memory to leave for the machine's owner, such as 4G\n"
#define NODE_OPTIONS_HELP                                                                  \
    NODE_WORKER_OPTIONS_HELP                                                               \
    "  --monitor-user NAME    under root, who monitors (default: ganglia, else nobody)\n"  \
    "  --dir FOLDER           the state folder (default: $VAGUS_DIR, else ~/.local/state/" \
    "vagus/HOST)\n"

/* Start it zeroed, and release `worker`. */
struct node_options {
    const char *dir;
    const char *name;
    const char *monitor_user;
    struct service worker; /* the words that are passed on */
};

int node_read_option(struct node_options *options, enum node_option option, const char *value,
                     struct error *error);

/* --name, else the machine's. */
int node_choose_name(const struct node_options *options, char name[NODE_NAME_SIZE],
                     struct error *error);

/* --name, else the name in a node's own key, else the machine's. Fails if the key is another's. */
int node_name_for_key(const struct node_options *options, const char *key_path,
                      char name[NODE_NAME_SIZE], struct error *error);

/* Adds the default port to each HOST in a list with commas. */
enum { NODE_HEAD_SIZE = ENDPOINTS_MOST * (NI_MAXHOST + sizeof "[]:65535") };
int node_complete_head(const char *typed, char head[NODE_HEAD_SIZE], struct error *error);

/* Makes the state folder, gives its absolute path, and locks it. Returns the lock. */
int node_claim_folder(const struct node_options *options, const char *lock_name,
                      char folder[PATH_MAX], struct error *error);

struct node {
    const char *name;
    const char *folder;
    const char *state_folder; /* the same, or the head's */
    const char *worker_dir;   /* for gmond: the folder, or a pattern for all the head's nodes */
    const char *head;         /* as from node_complete_head */
    const char *key_path;
    const struct channel *channel;
    bool tunnel; /* let metrics take the worker's connection if the channel fails */
    bool is_of_head;
    bool finds_no_gpus; /* since another node on this machine has them */
    const struct node_options *options;
    const struct account *monitor; /* of gmond */
};

/* Starts both daemons in the supervisor's present stage. */
int node_start(struct supervisor *supervisor, const struct node *node, struct error *error);

/* Proves the key to the head, and learns from it how to send metrics. Fails with EACCES if the
 * head is away or refuses. */
int node_probe(const struct node *node, struct channel *channel, struct error *error);

/* If the key is a token, trades it for the node's own key, unless the folder already has one, and
 * replaces the key's path with that one's. It fails as node_probe does. `node->name` may be
 * NULL. */
int node_trade_token(const struct node *node, char key_path[PATH_MAX], struct error *error);
