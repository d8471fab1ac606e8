/* What the commands that query the dispatcher have in common. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "command/command.h"
#include "listing/table.h"

/* A command numbers its own options from 512. */
enum ask_option { ASK_DIR = 448, ASK_JSON };

/* clang-format off */
#define ASK_DIR_OPTION {"dir", required_argument, NULL, ASK_DIR}
#define ASK_JSON_OPTION {"json", no_argument, NULL, ASK_JSON}
/* clang-format on */
#define ASK_DIR_HELP "  --dir FOLDER          the cluster's state folder (default: $VAGUS_DIR)\n"
#define ASK_JSON_HELP "  --json                print JSON\n"

/* Start it zeroed but for the first. */
struct ask {
    const struct command *command;
    const char *dir;
    bool json;
    char socket[PATH_MAX];
};

/* command_next_option that deals with --dir and --json itself. */
int ask_next_option(struct ask *ask, int argc, char **argv, const char *letters,
                    const struct option *options);

/* Fills in `socket`. Prints the error if there is no cluster. */
int ask_find(struct ask *ask);

/* Takes over `query`. Prints the error and returns NULL if there is no answer. */
json_t *ask_dispatcher(struct ask *ask, json_t *query);

/* For a query whose answer does not matter. Returns the exit status. */
int ask_order(struct ask *ask, json_t *query);

/* Prints the array, as a table or as JSON, and releases it. Returns the exit status. */
int ask_print(const struct ask *ask, const struct column *columns, json_t *answer);
int ask_print_json(json_t *answer);

/* JOB or JOB.TASK. */
struct target {
    uint64_t job;
    bool has_task;
    uint32_t task;
};

/* Exits with a message if the word is neither, or has a task and `with_task` is false. */
struct target ask_target(const struct ask *ask, const char *word, bool with_task);

/* Checks all the words left on the command line, so that none is acted on if one is wrong. */
void ask_check_targets(const struct ask *ask, int argc, char **argv, bool with_task);

/* {"op", "job"}, and "task" if it has one. */
json_t *ask_about(const char *op, struct target target);

/* The one word left on the command line, or without any the user's newest job. Exits with a
 * message if there is no such job. */
struct target ask_target_or_newest(struct ask *ask, int argc, char **argv, bool with_task);

enum { ASK_MOST_JOBS = 1000 * 1000 };

/* Newest first. A NULL `user` is everyone. */
json_t *ask_jobs(struct ask *ask, const char *user, bool ended_too, int limit);

/* The name by which the dispatcher knows this user. */
const char *ask_own_name(void);

/* The job of an object in an array from ask_jobs. */
struct target ask_listed_job(const json_t *jobs, size_t index);

json_t *ask_nodes(struct ask *ask);

/* The sum of the slots of the nodes that are up, or -1. */
long ask_slots(struct ask *ask);
