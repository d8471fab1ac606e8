/* vagus key: prints a node's key or an enrolment token, or revokes them. */
#include <errno.h>
#include <stdio.h>
#include <sys/random.h>

#include "base/parse.h"
#include "cluster/keys.h"
#include "listing/ask.h"

extern const struct command command_key;

enum { MOST_ENROLMENTS = 65536, USUAL_TOKEN_SECONDS = 3600 };
enum { OPTION_REVOKE = 512, OPTION_RESTORE, OPTION_TOKEN, OPTION_COUNT, OPTION_FOR };

static const struct option options[] = {
    ASK_DIR_OPTION,
    {"revoke", no_argument, NULL, OPTION_REVOKE},
    {"restore", no_argument, NULL, OPTION_RESTORE},
    {"token", no_argument, NULL, OPTION_TOKEN},
    {"count", required_argument, NULL, OPTION_COUNT},
    {"for", required_argument, NULL, OPTION_FOR},
    {0},
};

struct request {
    struct ask ask;
    bool revoke, restore, token, has_limits;
    long long count;
    double seconds;
};

static int print_key(const char *dir, const char *name)
{
    char folder[PATH_MAX], text[KEY_TEXT_SIZE];
    struct key cluster_key, node_key;
    struct error error;

    if (keys_load_cluster(dir, folder, &cluster_key, &error) < 0 ||
        key_for_node(&cluster_key, name, &node_key, &error) < 0)
        return command_failed(&error);
    fputs(key_text(&node_key, text), stdout);
    return EXIT_DONE;
}

static int print_token(struct request *request)
{
    char folder[PATH_MAX], text[KEY_TEXT_SIZE];
    struct key cluster_key, token;
    struct error error;
    uint64_t id;

    if (keys_load_cluster(request->ask.dir, folder, &cluster_key, &error) < 0 ||
        (getentropy(&id, sizeof id) < 0 && error_system(&error, "cannot draw a random number")))
        return command_failed(&error);
    key_for_token(&cluster_key, id | 1, &token);

    int status =
        ask_order(&request->ask, json_pack("{ss ss sI sf}", "op", "token", "id", token.node + 1,
                                           "count", request->count, "seconds", request->seconds));
    if (status == EXIT_DONE)
        fputs(key_text(&token, text), stdout);
    return status;
}

static int read_option(struct request *request, int option, struct error *error)
{
    request->revoke |= option == OPTION_REVOKE;
    request->restore |= option == OPTION_RESTORE;
    request->token |= option == OPTION_TOKEN;
    request->has_limits |= option == OPTION_COUNT || option == OPTION_FOR;
    if (option == OPTION_COUNT &&
        parse_integer(optarg, 1, MOST_ENROLMENTS, &request->count, error) < 0)
        return error_prefix(error, "--count: ");
    if (option == OPTION_FOR && parse_duration(optarg, &request->seconds, error) < 0)
        return error_prefix(error, "--for: ");
    return request->seconds > 0 ? 0 : error_set(error, EINVAL, "--for: it must be longer than 0");
}

static int run(int argc, char **argv)
{
    struct request request = {
        .ask.command = &command_key, .count = 1, .seconds = USUAL_TOKEN_SECONDS};
    struct error error;

    for (int option; (option = ask_next_option(&request.ask, argc, argv, "", options)) != -1;)
        if (read_option(&request, option, &error) < 0)
            return command_misused(&command_key, "%s", error.text);
    if (request.restore && (request.revoke || request.token))
        return command_misused(&command_key, "--%s and --restore exclude each other",
                               request.revoke ? "revoke" : "token");
    if (request.has_limits && (!request.token || request.revoke))
        return command_misused(&command_key, "--count and --for are for a new --token");
    if (argc - optind != !request.token)
        return command_misused(&command_key,
                               request.token ? "a token is for no one node" : "name one node");
    if (request.token)
        return request.revoke ? ask_order(&request.ask,
                                          json_pack("{ss sb}", "op", "token", "revoke_all", true))
                              : print_token(&request);

    const char *name = argv[optind];
    if (key_check_node_name(name, &error) < 0)
        return command_failed(&error);
    if (!request.revoke && !request.restore)
        return print_key(request.ask.dir, name);
    return ask_order(&request.ask, json_pack("{ss ss sb}", "op", "revoke", "node", name, "undo",
                                             request.restore));
}

const struct command command_key = {
    .name = "key",
    .topic = TOPIC_CLUSTER,
    .summary = "print the key with which a node joins, or revoke it",
    .help = "Usage: vagus key [--revoke | --restore] NAME\n"
            "   or: vagus key --token [--count N] [--for TIME]\n"
            "On the head, prints the key that lets a machine join as the node NAME, and as no\n"
            "other. Keep it private.\n"
            "\n"
            "  --revoke              disconnect the node, and refuse its key from now on; with\n"
            "                        --token, end all tokens\n"
            "  --restore             admit the node again\n"
            "  --token               print a token instead, which `vagus join` trades for a key\n"
            "  --count N             the nodes that it is good for (default 1)\n"
            "  --for TIME            how long it is good (default 1h)\n" ASK_DIR_HELP,
    .run = run,
};
