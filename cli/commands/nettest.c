/* vagus nettest: measures latency and bandwidth between nodes.
 *
 * The nodes run this same command, with --respond or --probe ROUND and every NAME=ADDRESS. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/host_list.h"
#include "base/log.h"
#include "base/parse.h"
#include "cluster/channel.h"
#include "command/command.h"
#include "control/client/query.h"
#include "nettest/exchange.h"
#include "nettest/matrix.h"
#include "nettest/probe.h"
#include "nettest/responder.h"
#include "nettest/survey.h"

extern const struct command command_nettest;

static const double SHORTEST_FLOOD = 0.05, LONGEST_FLOOD = 60;

enum {
    OPTION_DIR = 256,
    OPTION_NODES,
    OPTION_SECONDS,
    OPTION_PORT,
    OPTION_JSON,
    OPTION_NO_PUBLISH,
    OPTION_RESPOND,
    OPTION_PROBE,
};

static const struct option options[] = {
    {"dir", required_argument, NULL, OPTION_DIR},
    {"nodes", required_argument, NULL, OPTION_NODES},
    {"seconds", required_argument, NULL, OPTION_SECONDS},
    {"port", required_argument, NULL, OPTION_PORT},
    {"json", no_argument, NULL, OPTION_JSON},
    {"no-publish", no_argument, NULL, OPTION_NO_PUBLISH},
    {"respond", no_argument, NULL, OPTION_RESPOND},
    {"probe", required_argument, NULL, OPTION_PROBE},
    {0},
};

struct request {
    const char *dir;
    struct pack nodes;
    double seconds;
    long long port, round;
    bool json, no_publish, respond, probe;
};

struct members {
    const char *names[EXCHANGE_MAX_NODES];
    struct address addresses[EXCHANGE_MAX_NODES];
    size_t count, self;
};

static int read_option(struct request *request, int option, struct error *error)
{
    request->json |= option == OPTION_JSON;
    request->no_publish |= option == OPTION_NO_PUBLISH;
    request->respond |= option == OPTION_RESPOND;
    request->probe |= option == OPTION_PROBE;
    if (option == OPTION_DIR)
        request->dir = optarg;
    if (option == OPTION_NODES && host_list_expand(optarg, &request->nodes, error) < 0)
        return error_prefix(error, "--nodes: ");
    if (option == OPTION_PORT && parse_integer(optarg, 0, UINT16_MAX, &request->port, error) < 0)
        return error_prefix(error, "--port: ");
    if (option == OPTION_PROBE)
        return parse_integer(optarg, 0, EXCHANGE_MAX_NODES, &request->round, error);
    if (option == OPTION_SECONDS && parse_duration(optarg, &request->seconds, error) < 0)
        return error_prefix(error, "--seconds: ");
    if (request->seconds < SHORTEST_FLOOD || request->seconds > LONGEST_FLOOD)
        return error_set(error, EINVAL, "--seconds must be from %g to %g", SHORTEST_FLOOD,
                         LONGEST_FLOOD);
    return 0;
}

static int read_members(char **words, struct members *members, struct error *error)
{
    const char *self = getenv("VAGUS_NODE");

    *members = (struct members){.self = SIZE_MAX};
    for (; *words && members->count < EXCHANGE_MAX_NODES; words++) {
        char *address = *words;
        const char *name = strsep(&address, "=");

        if (channel_parse_address(address ? address : "", &members->addresses[members->count],
                                  error) < 0)
            return -1;
        if (self && strcmp(name, self) == 0)
            members->self = members->count;
        members->names[members->count++] = name;
    }
    return members->self < members->count ? 0 : error_set(error, EINVAL, "this is no tested node");
}

static void print_json(json_t *json, size_t flags)
{
    json_dumpf(json, stdout, flags);
    putchar('\n');
}

static void probe(const struct request *request, const struct members *members, const char *secret)
{
    json_t *figures = json_object();

    for (size_t distance = 1; distance < members->count; distance++) {
        size_t other = (members->self + distance) % members->count;
        const struct address *address = &members->addresses[other];

        if (request->round == 0)
            json_object_set_new(figures, members->names[other], probe_idle(address, secret));
        else if (distance == (size_t)request->round)
            json_object_set_new(figures, members->names[other],
                                probe_loaded(address, secret, request->seconds));
    }
    print_json(figures, JSON_COMPACT);
    json_decref(figures);
}

static int take_part(const struct request *request, char **words)
{
    const char *secret = getenv(EXCHANGE_SECRET_VARIABLE);
    struct members members;
    struct error error;

    if (!secret || strlen(secret) != EXCHANGE_SECRET_SIZE)
        return command_misused(&command_nettest,
                               "--respond and --probe are for a test's own tasks");
    if (read_members(words, &members, &error) < 0)
        return command_failed(&error);
    if (request->probe) {
        probe(request, &members, secret);
        return EXIT_DONE;
    }
    address_set_port(&members.addresses[members.self], (uint16_t)request->port);
    responder_run(members.addresses[members.self], secret, &error);
    return command_failed(&error);
}

static int lead(const struct request *request)
{
    char socket[PATH_MAX];
    struct survey_settings settings = {
        .socket = socket,
        .nodes = string_list_of(&request->nodes),
        .seconds = request->seconds,
        .port = (unsigned)request->port,
    };
    struct error error;
    json_t *matrix;

    if (client_find(request->dir, socket, &error) < 0 || !(matrix = survey_run(&settings, &error)))
        return command_failed(&error);
    if (request->json)
        print_json(matrix, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    else
        matrix_print(matrix);
    fflush(stdout);

    int status = matrix_report_failures(matrix) > 0 ? EXIT_TASK_FAILED : EXIT_DONE;
    if (!request->no_publish && matrix_publish(matrix, socket, &error) < 0)
        status = command_failed(&error);
    json_decref(matrix);
    return status;
}

static int run(int argc, char **argv)
{
    struct request request = {.seconds = 1};
    struct error error;
    int status = EXIT_DONE;

    for (int option; status == EXIT_DONE && (option = command_next_option(
                                                 &command_nettest, argc, argv, "", options)) != -1;)
        if (read_option(&request, option, &error) < 0)
            status = command_misused(&command_nettest, "%s", error.text);
    if (status == EXIT_DONE && (request.respond || request.probe))
        status = take_part(&request, argv + optind);
    else if (status == EXIT_DONE && optind < argc)
        status = command_misused(&command_nettest, "unexpected argument \"%s\"", argv[optind]);
    else if (status == EXIT_DONE)
        status = lead(&request);
    pack_release(&request.nodes);
    return status;
}

const struct command command_nettest = {
    .name = "nettest",
    .topic = TOPIC_MONITORING,
    .summary = "measure latency and bandwidth between nodes",
    .help = "Usage: vagus nettest [OPTION...]\n"
            "Measures the round trip between every two nodes, idle and while their links are\n"
            "full, and the bandwidth. Prints the matrices and publishes them as metrics.\n"
            "The exit status is 1 if some pair could not be measured.\n"
            "\n"
            "  --nodes A,B,...  only these (default: all that are up; at most 64)\n"
            "  --seconds TIME   how long each node floods each other one (default 1)\n"
            "  --port N         listen on this TCP port on each node (default: any free one)\n"
            "  --no-publish     leave the metrics as they are\n"
            "  --json           print seconds and bytes a second, as {FROM: {TO: figures}}\n"
            "  --dir FOLDER     the cluster's state folder\n",
    .run = run,
};
