/* From options to a job's description. Every way to start a job shares them, in the `vagus` command
 * and in the library. */
#pragma once

#include <getopt.h>
#include <limits.h>

#include "control/client/feed.h"
#include "control/client/job.h"
#include "control/request/stage.h"

/* A command numbers its own options from 512. */
enum request_option {
    REQUEST_DIR = 256,
    REQUEST_NAME,
    REQUEST_WORKDIR,
    REQUEST_STAGE,
    REQUEST_NODES,
    REQUEST_TIMEOUT,
    REQUEST_CPU_TIME,
    REQUEST_POLICY,
    REQUEST_WEIGHTS,
    REQUEST_CPUS,
    REQUEST_MEM,
    REQUEST_USE,
    REQUEST_REQUIRE,
    REQUEST_NET,
    REQUEST_SPECULATE,
    REQUEST_NO_RERUN,
    REQUEST_RETRIES,
    REQUEST_HALT,
    REQUEST_PRIORITY,
    REQUEST_AFTER, /* and the next three, in the order of enum job_after */
    REQUEST_AFTER_ANY,
    REQUEST_AFTER_FAILURE,
    REQUEST_AFTER_EACH,
    REQUEST_BEGIN,
    REQUEST_HOLD,
    REQUEST_EXCLUSIVE,
    REQUEST_NOTIFY,
    REQUEST_NOTIFY_COMMAND,
    REQUEST_NOTIFY_ON,
    REQUEST_AUTO,
    REQUEST_SIGNAL,
    REQUEST_GRACE,
    REQUEST_EXCLUDE,
    REQUEST_TIME,
    REQUEST_EXPORT,
    REQUEST_RANKS,
    REQUEST_RANKS_PER_NODE,
    REQUEST_TRANSFER_FILE, /* from here to the end, they are about files */
    REQUEST_TRANSFER,
    REQUEST_RETURN,
    REQUEST_CLEANUP,
    REQUEST_TRC,
    REQUEST_OUTPUT,
    REQUEST_ERROR,
};

/* clang-format off */
#define REQUEST_LETTERS "q"
#define REQUEST_OPTIONS                                         \
    {"quote", no_argument, NULL, 'q'},                          \
    {"dir", required_argument, NULL, REQUEST_DIR},              \
    {"name", required_argument, NULL, REQUEST_NAME},            \
    {"workdir", required_argument, NULL, REQUEST_WORKDIR},      \
    {"wd", required_argument, NULL, REQUEST_WORKDIR},           \
    {"stage", required_argument, NULL, REQUEST_STAGE},          \
    {"nodes", required_argument, NULL, REQUEST_NODES},          \
    {"exclude", required_argument, NULL, REQUEST_EXCLUDE},      \
    {"timeout", required_argument, NULL, REQUEST_TIMEOUT},      \
    {"time", required_argument, NULL, REQUEST_TIME},            \
    {"export", required_argument, NULL, REQUEST_EXPORT},        \
    {"signal", required_argument, NULL, REQUEST_SIGNAL},        \
    {"grace", required_argument, NULL, REQUEST_GRACE},          \
    {"cpu-time", required_argument, NULL, REQUEST_CPU_TIME}

#define STREAM_OPTIONS                                          \
    {"output", required_argument, NULL, REQUEST_OUTPUT},        \
    {"error", required_argument, NULL, REQUEST_ERROR}

#define FILE_OPTIONS                                                  \
    {"transferfile", required_argument, NULL, REQUEST_TRANSFER_FILE}, \
    {"tf", required_argument, NULL, REQUEST_TRANSFER_FILE},           \
    {"transfer", no_argument, NULL, REQUEST_TRANSFER},                \
    {"return", required_argument, NULL, REQUEST_RETURN},              \
    {"cleanup", no_argument, NULL, REQUEST_CLEANUP},                  \
    {"trc", required_argument, NULL, REQUEST_TRC},                    \
    {"basefile", required_argument, NULL, REQUEST_STAGE},             \
    {"bf", required_argument, NULL, REQUEST_STAGE},                   \
    STREAM_OPTIONS

#define QUEUE_OPTIONS                                                  \
    {"after", required_argument, NULL, REQUEST_AFTER},                 \
    {"after-any", required_argument, NULL, REQUEST_AFTER_ANY},         \
    {"after-failure", required_argument, NULL, REQUEST_AFTER_FAILURE}, \
    {"begin", required_argument, NULL, REQUEST_BEGIN},                 \
    {"exclusive", no_argument, NULL, REQUEST_EXCLUSIVE},               \
    {"notify", required_argument, NULL, REQUEST_NOTIFY},               \
    {"notify-command", required_argument, NULL, REQUEST_NOTIFY_COMMAND}, \
    {"notify-on", required_argument, NULL, REQUEST_NOTIFY_ON},         \
    {"hold", no_argument, NULL, REQUEST_HOLD}

#define SCHEDULING_LETTERS "j:P:"
#define SCHEDULING_OPTIONS                                      \
    {"auto", no_argument, NULL, REQUEST_AUTO},                  \
    {"jobs", required_argument, NULL, 'j'},                     \
    {"max-procs", required_argument, NULL, 'j'},                \
    {"policy", required_argument, NULL, REQUEST_POLICY},        \
    {"weights", required_argument, NULL, REQUEST_WEIGHTS},      \
    {"cpus", required_argument, NULL, REQUEST_CPUS},            \
    {"mem", required_argument, NULL, REQUEST_MEM},              \
    {"use", required_argument, NULL, REQUEST_USE},              \
    {"require", required_argument, NULL, REQUEST_REQUIRE},      \
    {"net", no_argument, NULL, REQUEST_NET},                    \
    {"speculate", no_argument, NULL, REQUEST_SPECULATE},        \
    {"no-rerun", no_argument, NULL, REQUEST_NO_RERUN},          \
    {"retries", required_argument, NULL, REQUEST_RETRIES},      \
    {"halt", required_argument, NULL, REQUEST_HALT},            \
    {"halt-on-error", required_argument, NULL, REQUEST_HALT},   \
    {"priority", required_argument, NULL, REQUEST_PRIORITY},    \
    {"after-each", required_argument, NULL, REQUEST_AFTER_EACH}, \
    QUEUE_OPTIONS
/* clang-format on */

/* Start it zeroed. `spec` is whole after request_finish, and points into the rest. */
struct job_request {
    Pb__JobSpec spec;
    Pb__Notify notify;
    const char *dir;
    const char *workdir;
    const char *exports;
    bool quote;
    uint32_t ranks; /* or 0 */

    Pb__TaskIo io;
    bool is_one_task;           /* so it has its files to itself */
    struct string_list columns; /* the names that its patterns may use */
    struct pack inputs, returns;
    struct pack added_variables, task_variables; /* the second with the codes of a TaskIo */
    struct feed feed;

    struct {
        bool relative;
        double share; /* of all slots */
        long long more;
    } at_once;
    struct pack command, script, environment, weights, nodes, excluded, requirements, resources;
    struct pack after[AFTER_KINDS];
    struct arena lists; /* those of `spec` */
    struct stage stage;
    char folder[PATH_MAX];
};

void request_release(struct job_request *request);

/* Returns 1 if `option` is one of those above, and 0 if not. */
int request_read_option(struct job_request *request, int option, const char *value,
                        struct error *error);

/* Empties the list that `option` adds to, if it takes one with commas. */
void request_clear_list(struct job_request *request, int option);

/* Whether it has options that only a dispatcher and a worker can honour. */
bool request_has_terms(const struct job_request *request);

/* Refuses what makes no sense in a cluster that ends with the command. */
int request_check_local(const struct job_request *request, struct error *error);

/* Joins the words into the job's shell code. */
void request_set_command(struct job_request *request, char *const *words, int count);

/* Adds the user's folder, environment and umask. */
int request_finish(struct job_request *request, struct error *error);

/* Reads the files to stage, unless the head would not take them. */
int request_read_files(struct job_request *request, const char *socket, struct error *error);

/* Does that, and submits the job. The request must outlive the client. */
struct client *request_submit(struct job_request *request, const char *socket, struct error *error);

/* Turns a relative -j, such as 50% or +2, into a number, given the cluster's slots. */
void request_scale(struct job_request *request, uint32_t slots);
