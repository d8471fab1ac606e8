/* vagus launch: the ranks of one program, on the best nodes or else on this machine's cores. */
#include <errno.h>
#include <stdlib.h>

#include "control/ranks/protocol.h"
#include "gang/gang.h"
#include "gang/here.h"

extern const struct command command_launch;

enum { OPTION_ENCRYPT = GANG_OWN_OPTIONS };

static const struct option options[] = {
    GANG_OPTIONS,
    {"encrypt", no_argument, NULL, OPTION_ENCRYPT},
    {"policy", required_argument, NULL, REQUEST_POLICY},
    {0},
};

static int read_call(struct gang *gang, int argc, char **argv, struct error *error)
{
    for (int option; (option = gang_next_option(gang, argc, argv, options)) >= 0;) {
        if (option == OPTION_ENCRYPT)
            setenv(RANK_ENCRYPT_VARIABLE, "1", true);
        else if (gang_read_option(gang, option, optarg, error) < 0)
            return -1;
    }
    if (gang->request.spec.policy)
        setenv("VAGUS_POLICY", gang->request.spec.policy, true);
    return optind < argc ? 0 : error_set(error, EINVAL, "name a program");
}

static struct follow_ending launch(struct gang *gang, int count, char **words)
{
    struct error error;

    if (gang_find_cluster(gang, &error) < 0)
        return (struct follow_ending){.status = command_failed(&error)};
    if (gang->local && here_suffices(gang))
        return here_launch(gang, words);
    if (gang_prepare(gang, "exec ", words, count, &error) < 0)
        return (struct follow_ending){.status = command_failed(&error)};
    return gang_run(gang);
}

static int launch_command(int argc, char **argv)
{
    struct gang gang = {.ask.command = &command_launch};
    struct follow_ending ending = {0};
    struct error error;

    if (read_call(&gang, argc, argv, &error) < 0)
        ending.status = command_misused(&command_launch, "%s", error.text);
    else
        ending = launch(&gang, argc - optind, argv + optind);
    gang_release(&gang);
    return follow_exit(ending);
}

const struct command command_launch = {
    .name = "launch",
    .topic = TOPIC_RUNNING,
    .summary = "start the ranks of a program that uses libvagus",
    .help = "Usage: vagus launch [OPTION...] PROGRAM [ARGUMENT...]\n"
            "Starts a program's ranks all together, on the nodes with the most room for them.\n"
            "When one dies the others are told, and may go on. Ctrl-C ends them all.\n"
            "\n" GANG_HELP "  --encrypt             send all messages between ranks in TLS\n"
            "  --policy NAME         for its farms: adaptive (default), wrr, pull or static\n"
            "\nExit status: 0 every rank succeeded, or the others went on without it; 1 some rank\n"
            "failed; 2 a wrong call or no way to run.\n",
    .run = launch_command,
};
