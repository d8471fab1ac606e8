/* vagus add: makes nodes of machines that ssh reaches. */
#include <errno.h>
#include <stdio.h>

#include "cluster/keys.h"
#include "cluster/node.h"
#include "cluster/remote.h"
#include "listing/ask.h"

extern const struct command command_add;

enum { OPTION_SSH = 512, OPTION_HEAD };

static const struct option options[] = {
    ASK_DIR_OPTION,
    NODE_WORKER_OPTIONS,
    {"ssh", required_argument, NULL, OPTION_SSH},
    {"head", required_argument, NULL, OPTION_HEAD},
    {0},
};

struct request {
    struct ask ask;
    struct node_options node;
    const char *ssh, *head;
    struct pack names, words;
    remote_hosts hosts;
};

/* A node learns of any standby from the head. */
static int describe_head(const struct request *request, const char *folder,
                         char head[NODE_HEAD_SIZE], struct error *error)
{
    struct address address;

    if (request->head)
        return node_complete_head(request->head, head, error);
    if (keys_find_listener(folder, &address, error) < 0)
        return -1;
    if (address_is_wildcard(&address))
        snprintf(head, NODE_HEAD_SIZE, ":%u", address_port(&address));
    else
        address_text(&address, head);
    return 0;
}

static int prepare(struct request *request, const json_t *nodes, struct error *error)
{
    char folder[PATH_MAX], head[NODE_HEAD_SIZE];
    struct key cluster_key, key;

    if (keys_load_cluster(request->ask.dir, folder, &cluster_key, error) < 0 ||
        describe_head(request, folder, head, error) < 0)
        return -1;
    string_list_add_all(&request->words, "add", head, NULL);
    pack_raw(&request->words, request->node.worker.words.data, request->node.worker.words.size);
    STRING_LIST_EACH (name, string_list_of(&request->names)) {
        struct remote_host host = {.name = name};

        if (json_is_number(json_object_get(ask_listed_node(nodes, name), "connected"))) {
            printf("%s: is a node already\n", name);
            continue;
        }
        if (key_for_node(&cluster_key, name, &key, error) < 0)
            return -1;
        key_text(&key, host.key);
        if (array_push(&request->hosts, host) < 0)
            return error_no_memory(error);
    }
    return 0;
}

static void report(void *status, struct remote_host *host)
{
    struct error line;

    error_set(&line, 0, "%s: %s%s", host->name, host->succeeded ? "" : "failed: ", host->said.text);
    table_print_line(line.text);
    fflush(stdout);
    if (!host->succeeded)
        *(int *)status = EXIT_TASK_FAILED;
}

static int add(struct request *request)
{
    json_t *nodes = ask_nodes(&request->ask);
    struct error error;
    int status = !nodes                                ? EXIT_CANNOT_RUN
                 : prepare(request, nodes, &error) < 0 ? command_failed(&error)
                                                       : EXIT_DONE;

    json_decref(nodes);
    if (status == EXIT_DONE)
        remote_enlist(request->ssh, string_list_of(&request->words), &request->hosts, report,
                      &status);
    return status;
}

static int read_request(struct request *request, int argc, char **argv, struct error *error)
{
    for (int option; (option = ask_next_option(&request->ask, argc, argv, "", options)) != -1;) {
        if (option == OPTION_SSH)
            request->ssh = optarg;
        else if (option == OPTION_HEAD)
            request->head = optarg;
        else if (node_read_option(&request->node, option, optarg, error) < 0)
            return -1;
    }
    return remote_read_names(argc - optind, argv + optind, &request->names, error);
}

static int run(int argc, char **argv)
{
    struct request request = {.ask.command = &command_add};
    struct error error;
    int status = read_request(&request, argc, argv, &error) < 0
                     ? command_misused(&command_add, "%s", error.text)
                     : add(&request);

    service_release(&request.node.worker);
    pack_release(&request.names);
    pack_release(&request.words);
    array_release(&request.hosts);
    return status;
}

const struct command command_add = {
    .name = "add",
    .topic = TOPIC_CLUSTER,
    .summary = "make nodes of machines that ssh reaches",
    .help =
        "Usage: vagus add [OPTION...] HOST...\n"
        "On the head: logs in to each machine, gives it its key, starts it as a node of that\n"
        "name, and reports. Vagus must be installed there, and ssh must need no password.\n"
        "HOST may be a list: n[01-16],gpu1\n"
        "\n" NODE_WORKER_OPTIONS_HELP "\n" REMOTE_SSH_HELP
        "  --head ADDRESS        where they reach the head, if not where it listens\n" ASK_DIR_HELP
        "\nExit status: 0 all have joined, 1 some have not, 2 a wrong call.\n",
    .run = run,
};
