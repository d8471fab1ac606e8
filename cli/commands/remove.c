/* vagus remove: undoes `vagus add`. */
#include <stdio.h>

#include "cluster/remote.h"
#include "listing/ask.h"

extern const struct command command_remove;

enum { OPTION_SSH = 512 };

static const struct option options[] = {
    ASK_DIR_OPTION,
    {"ssh", required_argument, NULL, OPTION_SSH},
    {0},
};

struct request {
    struct ask ask;
    json_t *nodes;
    int status;
};

/* A machine that may still have its key must not come back by itself. */
static void report(void *context, struct remote_host *host)
{
    struct request *request = context;
    bool revokes = !host->succeeded && ask_listed_node(request->nodes, host->name);
    struct error line;

    if (revokes)
        revokes =
            ask_order(&request->ask, json_pack("{ss ss}", "op", "revoke", "node", host->name)) == 0;
    if (ask_order(&request->ask, json_pack("{ss ss}", "op", "dismiss", "node", host->name)) != 0 ||
        !host->succeeded)
        request->status = EXIT_TASK_FAILED;
    error_set(&line, 0, "%s: %s%s%s", host->name,
              host->succeeded ? "" : "failed: ", host->said.text,
              revokes ? "; so its key is revoked instead" : "");
    table_print_line(line.text);
    fflush(stdout);
}

static int remove_all(struct request *request, const char *ssh, struct string_list names)
{
    static const char verb[] = "remove";
    remote_hosts hosts = {0};
    struct error error;

    /* A `dismiss` without a node checks our permission before any node is stopped. */
    if (ask_order(&request->ask, json_pack("{ss}", "op", "dismiss")) != EXIT_DONE ||
        !(request->nodes = ask_nodes(&request->ask)))
        return EXIT_CANNOT_RUN;
    STRING_LIST_EACH (name, names)
        if (array_push(&hosts, (struct remote_host){.name = name}) < 0 && error_no_memory(&error))
            request->status = command_failed(&error);
    if (request->status == EXIT_DONE)
        remote_enlist(ssh, (struct string_list){verb, sizeof verb}, &hosts, report, request);
    array_release(&hosts);
    json_decref(request->nodes);
    return request->status;
}

static int run(int argc, char **argv)
{
    struct request request = {.ask.command = &command_remove};
    struct pack names = {0};
    const char *ssh = NULL;
    struct error error;

    while (ask_next_option(&request.ask, argc, argv, "", options) == OPTION_SSH)
        ssh = optarg;

    int status = remote_read_names(argc - optind, argv + optind, &names, &error) < 0
                     ? command_misused(&command_remove, "%s", error.text)
                     : remove_all(&request, ssh, string_list_of(&names));
    pack_release(&names);
    return status;
}

const struct command command_remove = {
    .name = "remove",
    .topic = TOPIC_CLUSTER,
    .summary = "undo `vagus add`",
    .help =
        "Usage: vagus remove [OPTION...] HOST...\n"
        "On the head: logs in to each machine, stops its node and deletes its key, and has the\n"
        "head forget it. Its tasks run again elsewhere; `vagus drain --wait` first spares them.\n"
        "Where that fails, the node's key is revoked.\n"
        "\n" REMOTE_SSH_HELP ASK_DIR_HELP
        "\nExit status: 0 all are removed, 1 some are not, 2 a wrong call.\n",
    .run = run,
};
