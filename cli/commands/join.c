/* vagus join: makes this machine a node of a cluster. */
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "base/parse.h"
#include "cluster/foreground.h"
#include "cluster/grant.h"
#include "cluster/node.h"
#include "cluster/setup.h"
#include "command/command.h"

extern const struct command command_join;

enum { LONGEST_PAUSE = 30 };
enum { OPTION_KEY = NODE_OPTION_END, OPTION_WAIT, OPTION_YIELD };

static const struct option options[] = {
    NODE_OPTIONS,
    {"key", required_argument, NULL, OPTION_KEY},
    {"wait", no_argument, NULL, OPTION_WAIT},
    {"yield", optional_argument, NULL, OPTION_YIELD},
    {0},
};

struct request {
    struct node_options node;
    const char *head;
    const char *key_path;
    bool wait;
};

/* Returns whether to try again after that failure, having paused. */
static bool waits(const struct request *request, unsigned *pause, const struct error *error)
{
    if (!request->wait || errno != EACCES)
        return false;
    log_warning("%s; trying again in %u s", error->text, *pause);
    sleep(*pause);
    *pause = 2 * *pause < LONGEST_PAUSE ? 2 * *pause : LONGEST_PAUSE;
    return true;
}

static int get_key(const struct request *request, struct node node, char key_path[PATH_MAX],
                   struct error *error)
{
    node.name = request->node.name;
    node.key_path = request->key_path;
    for (unsigned pause = 1; node_trade_token(&node, key_path, error) < 0;)
        if (!waits(request, &pause, error))
            return -1;
    return 0;
}

static int reach_head(const struct request *request, const struct node *node,
                      struct channel *channel, struct error *error)
{
    for (unsigned pause = 1; node_probe(node, channel, error) < 0;)
        if (!waits(request, &pause, error))
            return -1;
    return 0;
}

static int serve(const struct request *request)
{
    char name[NODE_NAME_SIZE], folder[PATH_MAX], key_path[PATH_MAX], head[NODE_HEAD_SIZE];
    struct channel channel;
    struct account monitor;
    struct node node = {
        .name = name,
        .folder = folder,
        .state_folder = folder,
        .worker_dir = folder,
        .head = head,
        .key_path = key_path,
        .channel = &channel,
        .tunnel = true,
        .options = &request->node,
        .monitor = &monitor,
    };
    struct foreground held = FOREGROUND_EMPTY;
    struct error error;

    if (node_complete_head(request->head, head, &error) < 0 ||
        account_choose(request->node.monitor_user, &monitor, &error) < 0 ||
        (held.lock = node_claim_folder(&request->node, "vagus.lock", folder, &error)) < 0 ||
        get_key(request, node, key_path, &error) < 0 ||
        node_name_for_key(&request->node, key_path, name, &error) < 0 ||
        setup_save_node(&node, &error) < 0 || reach_head(request, &node, &channel, &error) < 0 ||
        !(held.supervisor = supervisor_create(&error)) ||
        node_start(held.supervisor, &node, &error) < 0 ||
        supervisor_await(held.supervisor, &error) < 0)
        return foreground_give_up(&held, &error);
    printf("Node %s has joined cluster \"%s\" at %s. Ctrl-C leaves it.\n", name, channel.cluster,
           head);
    return foreground_serve(&held);
}

/* `time` may be NULL. */
static int pass_on_yield(struct service *worker, const char *time, struct error *error)
{
    char flag[64] = "--yield";
    double seconds;

    if (time && parse_duration(time, &seconds, error) < 0)
        return error_prefix(error, "--yield: ");
    if (time && seconds <= 0)
        return error_set(error, EINVAL, "--yield: the time must be more than 0");
    if (time)
        snprintf(flag, sizeof flag, "--yield=%.9gs", seconds);
    service_add(worker, flag, NULL);
    return 0;
}

static int read_request(struct request *request, int argc, char **argv, struct error *error)
{
    for (int option;
         (option = command_next_option(&command_join, argc, argv, "", options)) != -1;) {
        if (option == OPTION_KEY)
            request->key_path = optarg;
        else if (option == OPTION_WAIT)
            request->wait = true;
        else if ((option == OPTION_YIELD
                      ? pass_on_yield(&request->node.worker, optarg, error)
                      : node_read_option(&request->node, option, optarg, error)) < 0)
            return -1;
    }
    if (argc - optind != 1)
        return error_set(error, EINVAL, "name one head to join, or several with commas between");
    if (!request->key_path)
        return error_set(error, EINVAL, "--key is missing: make one with `vagus key` on the head");
    request->head = argv[optind];
    return 0;
}

static int run(int argc, char **argv)
{
    struct request request = {0};
    struct error error;

    grant_add_flags(&request.node.worker);

    int status = read_request(&request, argc, argv, &error) < 0
                     ? command_misused(&command_join, "%s", error.text)
                     : serve(&request);

    service_release(&request.node.worker);
    return status;
}

const struct command command_join = {
    .name = "join",
    .topic = TOPIC_CLUSTER,
    .summary = "make this machine a node of a cluster",
    .help = "Usage: vagus join HEAD[:PORT][,STANDBY...] --key FILE [OPTION...]\n"
            "Reports this machine's metrics to the head and runs its tasks, until Ctrl-C.\n"
            "With --slots 0 it is a login node, which runs none. In a job of Slurm's it keeps to\n"
            "what was granted, and leaves before the time is up.\n"
            "\n"
            "  --key FILE             this node's key, from `vagus key NAME`; a token; or the "
            "cluster's\n"
            "  --name NAME            (default: the name in the key, else this machine's)\n"
            "  --yield[=TIME]         for a desktop: pause tasks while its owner needs it, and\n"
            "                         move them after TIME (default: 1m); implies --nice 19\n"
            "  --wait                 keep trying while the head is away or "
            "refuses\n" NODE_OPTIONS_HELP,
    .run = run,
};
