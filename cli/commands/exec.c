/* vagus exec: one command, once on every node. */
#include <errno.h>

#include "follow/follow.h"
#include "request/options.h"

extern const struct command command_exec;

enum { OPTION_NO_TAG = 512 };

static const struct option options[] = {
    REQUEST_OPTIONS,
    {"no-tag", no_argument, NULL, OPTION_NO_TAG},
    {0},
};

static int read_call(struct job_request *request, struct follow_options *follow, int argc,
                     char **argv, struct error *error)
{
    for (int option; (option = command_next_option(&command_exec, argc, argv, "+" REQUEST_LETTERS,
                                                   options)) >= 0;) {
        if (option == OPTION_NO_TAG)
            follow->tag = TAG_NONE;
        else if (request_read_option(request, option, optarg, error) < 0)
            return -1;
    }
    if (optind == argc)
        return error_set(error, EINVAL, "name a command");
    request_set_command(request, argv + optind, argc - optind);
    return 0;
}

static struct follow_ending execute(struct job_request *request,
                                    const struct follow_options *follow)
{
    struct ask ask = {.command = &command_exec, .dir = request->dir};
    struct client *client = NULL;
    struct error error;

    if (ask_find(&ask) < 0)
        return (struct follow_ending){.status = EXIT_CANNOT_RUN};
    if (request_finish(request, &error) < 0 ||
        !(client = request_submit(request, ask.socket, &error)))
        return (struct follow_ending){.status = command_failed(&error)};
    client_close_input(client);

    struct follow_ending ending = follow_job(client, NULL, NULL, follow);
    client_destroy(client);
    return ending;
}

static int run(int argc, char **argv)
{
    struct job_request request = {
        .spec = {.kind = JOB_EVERYWHERE, .flags = JOB_LIVE | JOB_LITERAL}};
    struct follow_options follow = {.tag = TAG_NODE, .bar = BAR_NEVER};
    struct follow_ending ending = {0};
    struct error error;

    if (read_call(&request, &follow, argc, argv, &error) < 0)
        ending.status = command_misused(&command_exec, "%s", error.text);
    else
        ending = execute(&request, &follow);
    request_release(&request);
    return follow_exit(ending);
}

const struct command command_exec = {
    .name = "exec",
    .topic = TOPIC_RUNNING,
    .summary = "run a command once on every node",
    .help =
        "Usage: vagus exec [OPTION...] COMMAND...\n"
        "Runs COMMAND, which is shell code, on every node at once, without waiting for a slot.\n"
        "Each line of output starts with its node's name.\n"
        "\n"
        "  vagus exec 'df -h /scratch | tail -1'\n"
        "\n"
        "  --no-tag              leave the names out\n" REQUEST_HELP
        "\nExit status: 0 all done, 1 it failed on some node, 2 a wrong call or no way to run.\n",
    .run = run,
};
