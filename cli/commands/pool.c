/* vagus pool: nodes that the head asks of Slurm while work waits. */
#include <errno.h>
#include <nettle/base64.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/parse.h"
#include "base/text.h"
#include "batch/promise.h"
#include "cluster/grant.h"
#include "cluster/keys.h"
#include "cluster/node.h"
#include "control/label.h"
#include "control/message.h"
#include "listing/ask.h"

extern const struct command command_pool;

enum {
    MOST_ALLOCATIONS = 1024,
    MOST_GPUS = 1024,
    USUAL_MOST = 8,
    USUAL_BACKLOG = 2,
    USUAL_IDLE = 300
};

/* The part of an allocation's time that a node spends starting and leaving. */
enum { OVERHEAD_SECONDS = 20 };

enum { OPTION_NAME = 512, OPTION_MAX, OPTION_BACKLOG, OPTION_IDLE, OPTION_HEAD };

static const struct option options[] = {
    ASK_DIR_OPTION,
    ASK_JSON_OPTION,
    NODE_WORKER_OPTIONS,
    {"name", required_argument, NULL, OPTION_NAME},
    {"max", required_argument, NULL, OPTION_MAX},
    {"backlog", required_argument, NULL, OPTION_BACKLOG},
    {"idle", required_argument, NULL, OPTION_IDLE},
    {"head", required_argument, NULL, OPTION_HEAD},
    {0},
};

struct request {
    struct ask ask;
    Pb__NodePool pool;
    Pb__NodeInfo model;
    struct node_options node;
    struct pack labels, resources, environment;
    struct arena arena;
    bool describes_pool;
};

static void cell_options(const json_t *pool, const char *key, char cell[CELL_SIZE])
{
    const json_t *words = json_object_get(pool, key);

    for (size_t i = 0; i < json_array_size(words); i++)
        cell_append(cell, " ", "%s", json_string_value(json_array_get(words, i)));
}

static void cell_status(const json_t *pool, const char *key, char cell[CELL_SIZE])
{
    if (json_is_true(json_object_get(pool, "removed")))
        cell_append(cell, "", "it is being removed");
    else
        cell_text(pool, key, cell);
}

static const struct column columns[] = {
    {"POOL", cell_text, "name", 0},
    {"RUNNING", cell_number, "running", COLUMN_RIGHT},
    {"PENDING", cell_number, "pending", COLUMN_RIGHT},
    {"MAX", cell_number, "max", COLUMN_RIGHT},
    {"OPTIONS", cell_options, "options", COLUMN_OPTIONAL},
    {"STATUS", cell_status, "status", COLUMN_OPTIONAL},
    {0},
};

static int read_count(const char *flag, uint32_t *count, struct error *error)
{
    long long number;

    if (parse_integer(optarg, 1, MOST_ALLOCATIONS, &number, error) < 0)
        return error_prefix(error, "%s: ", flag);
    *count = (uint32_t)number;
    return 0;
}

static int read_option(struct request *request, int option, struct error *error)
{
    char heads[NODE_HEAD_SIZE];

    request->describes_pool = true;
    switch (option) {
    case OPTION_NAME:
        request->pool.name = optarg;
        return 0;
    case OPTION_MAX:
        return read_count("--max", &request->pool.most, error);
    case OPTION_BACKLOG:
        return read_count("--backlog", &request->pool.backlog, error);
    case OPTION_IDLE:
        return parse_duration(optarg, &request->pool.idle_seconds, error) < 0
                   ? error_prefix(error, "--idle: ")
                   : 0;
    case OPTION_HEAD:
        return node_complete_head(request->pool.head = optarg, heads, error);
    case NODE_OPTION_SLOTS:
        request->model.slots = (uint32_t)strtoul(optarg, NULL, 10);
        break;
    case NODE_OPTION_LABEL:
        labels_add(&request->labels, optarg, NULL);
        break;
    case NODE_OPTION_RESOURCE:
        string_list_add(&request->resources, optarg);
        break;
    default:
        break;
    }
    return node_read_option(&request->node, option, optarg, error);
}

/* A size that the options do not state counts as unlimited until the first node has joined. */
static void describe_model(struct request *request, const struct promise *promise)
{
    Pb__NodeInfo *model = &request->model;

    if (model->slots == 0)
        model->slots = promise->cpus > 0 ? MIN(promise->cpus, NODE_MOST_SLOTS) : NODE_MOST_SLOTS;
    model->cores = model->slots;
    model->memory = promise->memory > 0 ? promise->memory : 1ULL << 59;
    if (promise->has_gpus && !string_list_value(string_list_of(&request->resources), "gpu"))
        pack_format(&request->resources, "gpu=%u",
                    promise->gpus > 0 ? MIN(promise->gpus, MOST_GPUS) : MOST_GPUS);
    pack_format(&request->labels, "pool=%s", request->pool.name);
    pack_format(&request->node.worker.words, "--label=pool=%s", request->pool.name);
    model->labels =
        message_split_strings(string_list_of(&request->labels), &model->n_labels, &request->arena);
    model->resources = message_split_strings(string_list_of(&request->resources),
                                             &model->n_resources, &request->arena);
}

/* sbatch will run with this environment, except for the variables of any job that this command runs
 * in. */
static void keep_environment(struct request *request)
{
    grant_uncover_slurm();
    for (char **entry = environ; *entry; entry++)
        if (!starts_with(*entry, "VAGUS_") &&
            (!starts_with(*entry, "SLURM_") || starts_with(*entry, "SLURM_CONF")))
            string_list_add(&request->environment, *entry);
    request->pool.environment = message_of_strings(string_list_of(&request->environment));
}

static int send_pool(struct request *request)
{
    struct pack packed = {0}, text = {0};

    message_pack(&packed, &request->pool);

    char *room = (char *)pack_extend(&text, BASE64_ENCODE_RAW_LENGTH(packed.size));
    if (room)
        base64_encode_raw(room, packed.size, packed.data);

    int status = ask_order(
        &request->ask,
        packed.failed ? NULL : json_pack("{ss ss%}", "op", "pool-add", "pool", room, text.size));
    pack_release(&packed);
    pack_release(&text);
    return status;
}

static int check_reach(const struct request *request, struct error *error)
{
    char folder[PATH_MAX];
    struct address address;
    struct key key;

    return request->pool.head || (keys_load_cluster(request->ask.dir, folder, &key, error) == 0 &&
                                  keys_find_listener(folder, &address, error) == 0)
               ? 0
               : -1;
}

static int add(struct request *request, int count, char **words)
{
    Pb__NodePool *pool = &request->pool;
    char folder[PATH_MAX];
    struct promise promise;
    struct error error;

    if (count == 0 || strcmp(words[0], "slurm") != 0)
        return command_misused(&command_pool, "the one kind of pool is slurm");
    if (promise_read(count - 1, words + 1, &promise, &error) < 0)
        return command_misused(&command_pool, "%s", error.text);
    if (check_reach(request, &error) < 0 ||
        (!getcwd(folder, sizeof folder) && error_system(&error, "cannot tell the current folder")))
        return command_failed(&error);
    describe_model(request, &promise);
    keep_environment(request);
    pool->node = &request->model;
    pool->folder = folder;
    pool->nodes = promise.nodes;
    pool->seconds = MAX(promise.seconds - OVERHEAD_SECONDS, 0);
    pool->sbatch_options = (const char **)words + 1;
    pool->n_sbatch_options = (size_t)count - 1;
    pool->join_options = message_split_strings(string_list_of(&request->node.worker.words),
                                               &pool->n_join_options, &request->arena);
    if (pool->join_options && request->model.labels && request->model.resources)
        return send_pool(request);
    error_no_memory(&error);
    return command_failed(&error);
}

static int obey(struct request *request, int count, char **words)
{
    const char *verb = count > 0 ? words[0] : "list";

    if (strcmp(verb, "add") == 0)
        return add(request, count - 1, words + 1);
    if (request->describes_pool)
        return command_misused(&command_pool, "those options are for `vagus pool add`");
    if (strcmp(verb, "remove") == 0 && count == 2)
        return ask_order(&request->ask,
                         json_pack("{ss so}", "op", "pool-remove", "name", json_of_text(words[1])));
    if (strcmp(verb, "list") == 0 && count <= 1)
        return ask_print(&request->ask, columns,
                         ask_dispatcher(&request->ask, json_pack("{ss}", "op", "pools")));
    return command_misused(&command_pool, "it takes add slurm, remove NAME, or list");
}

static int run(int argc, char **argv)
{
    struct request request = {.ask.command = &command_pool,
                              .pool = {MESSAGE(node_pool), .name = "slurm", .most = USUAL_MOST,
                                       .backlog = USUAL_BACKLOG, .idle_seconds = USUAL_IDLE},
                              .model = {MESSAGE(node_info)}};
    struct error error;
    int status = EXIT_DONE;

    for (int option; status == EXIT_DONE &&
                     (option = ask_next_option(&request.ask, argc, argv, "", options)) != -1;)
        if (read_option(&request, option, &error) < 0)
            status = command_misused(&command_pool, "%s", error.text);
    if (status == EXIT_DONE)
        status = obey(&request, argc - optind, argv + optind);
    service_release(&request.node.worker);
    pack_release(&request.labels);
    pack_release(&request.resources);
    pack_release(&request.environment);
    arena_release(&request.arena);
    return status;
}

const struct command command_pool = {
    .name = "pool",
    .topic = TOPIC_CLUSTER,
    .summary = "get nodes from Slurm while work waits",
    .help =
        "Usage: vagus pool add slurm [OPTION...] [-- SBATCH_OPTION...]\n"
        "   or: vagus pool remove NAME\n"
        "   or: vagus pool [list] [--json]\n"
        "While work waits that such an allocation could run, the head asks for one with sbatch,\n"
        "in this folder and environment. Its machines join as nodes with the label pool=NAME.\n"
        "Removing a pool ends its allocations, and their tasks run again elsewhere.\n"
        "\n"
        "  --name NAME            (default: slurm)\n"
        "  --max N                allocations at once (default 8)\n"
        "  --backlog N            of those, waiting in Slurm's queue (default 2)\n"
        "  --idle TIME            give one back after this long without work (default 5m)\n"
        "  --head ADDRESS         where its nodes reach the head, if not where that listens\n"
        "" NODE_WORKER_OPTIONS_HELP "\n" ASK_JSON_HELP ASK_DIR_HELP,
    .run = run,
};
