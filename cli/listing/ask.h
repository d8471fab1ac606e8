/* What the commands that query the dispatcher have in common. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "base/string_list.h"
#include "base/user_name.h"
#include "command/command.h"
#include "control/client/pages.h"
#include "listing/table.h"

/* A command numbers its own options from 512. */
enum ask_option { ASK_DIR = 448, ASK_JSON };

/* clang-format off */
#define ASK_DIR_OPTION {"dir", required_argument, NULL, ASK_DIR}
#define ASK_JSON_OPTION {"json", no_argument, NULL, ASK_JSON}
/* clang-format on */
#define ASK_DIR_HELP "  --dir FOLDER          the cluster's state folder (default: $VAGUS_DIR)\n"
#define ASK_JSON_HELP "  --json                print JSON\n"

/* Set the first member, and zero the rest. */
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

enum { ASK_JSON_FORMAT = JSON_INDENT(2) | JSON_REAL_PRECISION(15) };

/* JOB or JOB.TASK. */
struct target {
    uint64_t job;
    bool has_task;
    uint32_t task;
};

/* Exits with a message if the word is neither, or has a task and `with_task` is false. */
struct target ask_target(const struct ask *ask, const char *word, bool with_task);

/* {"op", "job"}, and "task" if it has one. */
json_t *ask_about(const char *op, struct target target);

/* Returns the exit status for the answer about the job or task that the user typed as `word`. */
typedef int ask_verdict(const char *word, const json_t *answer);

/* Sends `query`, which it takes over, once for each job or task left on the command line. If any is
 * mistyped, it sends nothing. Prints the errors, and returns the worst exit status. Without a
 * `verdict`, any answer is a success. */
int ask_about_each(struct ask *ask, json_t *query, int argc, char **argv, bool with_task,
                   ask_verdict *verdict);

/* The job or task that is left on the command line, or else the caller's newest job. Exits with a
 * message if there is no such job. */
struct target ask_target_or_newest(struct ask *ask, int argc, char **argv, bool with_task);

/* client_next_jobs that prints its error. */
json_t *ask_next_jobs(struct ask *ask, struct job_cursor *cursor, long long most);

/* The numbers of all the cursor's jobs that are above `after`, rising. Prints any error. */
typedef ARRAY(uint64_t) job_numbers;
int ask_job_numbers(struct ask *ask, struct job_cursor cursor, uint64_t after,
                    job_numbers *numbers);

/* The job of an object in an array from ask_next_jobs. */
struct target ask_listed_job(const json_t *jobs, size_t index);

json_t *ask_nodes(struct ask *ask);

/* The node of that name in an answer of ask_nodes, which still owns it; or NULL. */
const json_t *ask_listed_node(const json_t *nodes, const char *name);

/* Adds to a string list the nodes that the words left on the command line name, as host lists.
 * Prints any error, and returns the exit status. */
int ask_named_nodes(struct ask *ask, int argc, char **argv, struct pack *names);

/* Keeps the objects whose `key` is a node of the host list. Takes over `rows`. Prints any error,
 * and returns NULL. */
json_t *ask_select_nodes(const struct ask *ask, json_t *rows, const char *key, const char *hosts);

/* The sum of the slots of the nodes that are up, or -1. */
long ask_slots(struct ask *ask);
