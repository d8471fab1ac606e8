/* What `launch` and `mpirun` share: a job whose ranks all start together. */
#pragma once

#include "follow/follow.h"
#include "listing/ask.h"
#include "local/local.h"
#include "request/options.h"

enum { GANG_LOCAL = 512, GANG_DETACH, GANG_OWN_OPTIONS };

/* clang-format off */
#define GANG_OPTIONS                                            \
    {"ranks", required_argument, NULL, 'n'},                    \
    {"ranks-per-node", required_argument, NULL, REQUEST_RANKS_PER_NODE}, \
    {"detach", no_argument, NULL, GANG_DETACH},                 \
    {"time", required_argument, NULL, REQUEST_TIME},            \
    STREAM_OPTIONS,                                             \
    {"local", no_argument, NULL, GANG_LOCAL},                   \
    {"tag", no_argument, NULL, FOLLOW_TAG},                     \
    {"dir", required_argument, NULL, REQUEST_DIR},              \
    {"name", required_argument, NULL, REQUEST_NAME},            \
    {"workdir", required_argument, NULL, REQUEST_WORKDIR},      \
    {"stage", required_argument, NULL, REQUEST_STAGE},          \
    {"nodes", required_argument, NULL, REQUEST_NODES},          \
    {"exclude", required_argument, NULL, REQUEST_EXCLUDE},      \
    {"timeout", required_argument, NULL, REQUEST_TIMEOUT},      \
    {"export", required_argument, NULL, REQUEST_EXPORT},        \
    {"signal", required_argument, NULL, REQUEST_SIGNAL},        \
    {"grace", required_argument, NULL, REQUEST_GRACE},          \
    {"auto", no_argument, NULL, REQUEST_AUTO},                  \
    {"cpus", required_argument, NULL, REQUEST_CPUS},            \
    {"mem", required_argument, NULL, REQUEST_MEM},              \
    {"use", required_argument, NULL, REQUEST_USE},              \
    {"require", required_argument, NULL, REQUEST_REQUIRE},      \
    {"priority", required_argument, NULL, REQUEST_PRIORITY},    \
    QUEUE_OPTIONS

#define GANG_HELP                                                                        \
    "  -n, --ranks N         how many (default: one for each free slot, or core)\n"      \
    "  --ranks-per-node N    put just so many on each node\n"                            \
    "  --detach              queue it, print the job's number, and return\n"             \
    STREAM_HELP                                                                          \
    "  --local               use this machine's cores, and no cluster\n"                 \
    "  --tag                 start each line of output with its rank and a tab\n"        \
    "  --name NAME           what listings call the job\n"                               \
    "  --workdir FOLDER      run there, not in the current folder\n"                     \
    "  --stage PATH          send a file or folder to nodes that lack it; may repeat\n"  \
    NODES_HELP                                                                           \
    "  --timeout TIME        end the ranks after this long, such as 90, 5m or 1h30m\n"   \
    "  --export VARIABLE,... give ranks only these, or NAME=VALUE; also ALL or NONE\n"   \
    WARNING_HELP                                                                         \
    "  --auto                it is safe to start again: move it when load catches it\n"  \
    "  --cpus N              slots for each rank; sets OMP_NUM_THREADS\n"                \
    "  --mem SIZE            memory for each rank, such as 512M\n"                       \
    "  --use NAME=COUNT      a counted resource for each rank, such as gpu=1\n"          \
    REQUIRE_HELP                                                                         \
    "  --priority N          among your own jobs, higher goes first (default 0)\n"       \
    QUEUE_HELP                                                                           \
    "  --dir FOLDER          the cluster's state folder (default: $VAGUS_DIR)\n"
/* clang-format on */

/* Start it zeroed but for `ask.command`. */
struct gang {
    struct ask ask;
    struct job_request request;
    struct follow_options follow;
    uint32_t ranks; /* on this machine's cores; for a cluster, the tasks to submit */
    bool local;
    struct local_cluster cluster;
    uint64_t job; /* the latest */
};

void gang_release(struct gang *gang);

/* command_next_option, which stops at the program, and takes mpirun's -np for -n. */
int gang_next_option(const struct gang *gang, int argc, char **argv, const struct option *options);
int gang_read_option(struct gang *gang, int option, const char *value, struct error *error);

/* Sets `local` if there is no cluster, and decides the number of ranks. */
int gang_find_cluster(struct gang *gang, struct error *error);

/* Describes the job. Each task runs `code` followed by the quoted words. With
 * `local`, it starts a cluster of this machine. */
int gang_prepare(struct gang *gang, const char *code, char *const *words, int count,
                 struct error *error);

/* Whether the nodes that are up and are not keys of the object have slots for all its ranks. */
bool gang_fits_without(const struct gang *gang, const json_t *avoided);

/* Keeps later runs off the nodes that are keys of the object. Fails if that leaves none. */
int gang_avoid(struct gang *gang, const json_t *avoided, struct error *error);

/* Submits the job, and follows it to its end unless it is detached. */
struct follow_ending gang_run(struct gang *gang);
