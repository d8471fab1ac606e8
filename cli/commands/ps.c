/* vagus ps: every task that runs in the cluster. */
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "listing/ask.h"

extern const struct command command_ps;

static const struct option options[] = {
    ASK_DIR_OPTION,
    ASK_JSON_OPTION,
    {"node", required_argument, NULL, 'n'},
    {"user", required_argument, NULL, 'u'},
    {0},
};

static void cell_command(const json_t *task, const char *key, char cell[CELL_SIZE])
{
    if (json_get_text(task, key)[0])
        cell_text(task, key, cell);
    else
        snprintf(cell, CELL_SIZE, "[%s]", json_get_text(task, "name"));
}

static void cell_state(const json_t *task, const char *key UNUSED, char cell[CELL_SIZE])
{
    if (json_is_true(json_object_get(task, "paused")))
        snprintf(cell, CELL_SIZE, "paused");
    else if (json_is_true(json_object_get(task, "starved")))
        snprintf(cell, CELL_SIZE, "starved");
}

static const struct column columns[] = {
    {"TASK", cell_task, "task", 0},
    {"USER", cell_text, "user", 0},
    {"NODE", cell_text, "node", 0},
    {"PID", cell_number, "pid", COLUMN_RIGHT},
    {"CPUS", cell_share, "slots", COLUMN_RIGHT},
    {"TIME", cell_duration, "seconds", COLUMN_RIGHT},
    {"%CPU", cell_percent, "cpu", COLUMN_RIGHT},
    {"MEMORY", cell_size, "memory", COLUMN_RIGHT},
    {"%GPU", cell_percent, "gpu", COLUMN_RIGHT | COLUMN_OPTIONAL},
    {"GPU-MEMORY", cell_size, "gpu_memory", COLUMN_RIGHT | COLUMN_OPTIONAL},
    {"STATE", cell_state, NULL, COLUMN_OPTIONAL},
    {"COMMAND", cell_command, "command", 0},
    {0},
};

/* A NULL `wanted` keeps all. Takes over `tasks`. */
static json_t *select_tasks(json_t *tasks, const char *key, const char *wanted)
{
    if (!tasks || !wanted)
        return tasks;

    json_t *selected = json_array();
    for (size_t i = 0; i < json_array_size(tasks); i++)
        if (strcmp(json_get_text(json_array_get(tasks, i), key), wanted) == 0)
            json_append(&selected, json_incref(json_array_get(tasks, i)));
    json_decref(tasks);
    return selected;
}

static int run(int argc, char **argv)
{
    struct ask ask = {.command = &command_ps};
    const char *node = NULL, *user = NULL;

    for (int option; (option = ask_next_option(&ask, argc, argv, "n:u:", options)) >= 0;)
        *(option == 'n' ? &node : &user) = optarg;

    json_t *query = optind < argc ? ask_about("ps", ask_target_or_newest(&ask, argc, argv, false))
                                  : json_pack("{s:s}", "op", "ps");
    json_t *tasks = ask_dispatcher(&ask, query);
    if (node)
        tasks = ask_select_nodes(&ask, tasks, "node", node);
    return ask_print(&ask, columns, select_tasks(tasks, "user", user));
}

const struct command command_ps = {
    .name = "ps",
    .topic = TOPIC_JOBS,
    .summary = "list the tasks that run, on every node",
    .help =
        "Usage: vagus ps [OPTION...] [JOB]\n"
        "Lists the tasks that run now. CPUS are the slots that a task holds; %CPU, where 100%\n"
        "is one core, and MEMORY are what it used a second or two ago. A task is starved if it\n"
        "gets under half of the CPU that it wants, and paused while its node's owner needs the\n"
        "node. For a job of another user, its name stands in brackets in place of the command.\n"
        "\n"
        "  -n, --node NODE,...   only those on these nodes\n"
        "  -u, --user USER       only this user's\n" ASK_JSON_HELP ASK_DIR_HELP,
    .run = run,
};
