/* vagus hostfile: the least loaded nodes, for those who start MPI by themselves. */
#include <stdio.h>
#include <string.h>

#include "base/parse.h"
#include "gang/mpi.h"
#include "listing/ask.h"

extern const struct command command_hostfile;

enum { OPTION_MPI = 512, OPTION_NAMES, MOST_RANKS = 1000 * 1000 };

static const struct option options[] = {
    {"ranks", required_argument, NULL, 'n'},
    {"mpi", required_argument, NULL, OPTION_MPI},
    {"names", no_argument, NULL, OPTION_NAMES},
    ASK_DIR_OPTION,
    ASK_JSON_OPTION,
    {0},
};

/* Nodes that share an address are one host, and Open MPI refuses a host that is named twice. */
static void print_hosts(json_t *places, const char *key, bool for_mpich)
{
    json_t *hosts = json_object(), *place, *ranks;
    const char *host;
    size_t i;

    json_array_foreach (places, i, place) {
        host = json_string_value(json_object_get(place, key));
        json_object_set_new(hosts, host,
                            json_integer(json_integer_value(json_object_get(hosts, host)) +
                                         json_integer_value(json_object_get(place, "ranks"))));
    }
    json_object_foreach (hosts, host, ranks)
        printf("%s%s%lld\n", host, for_mpich ? ":" : " slots=", json_integer_value(ranks));
    json_decref(hosts);
    json_decref(places);
}

static int hostfile_command(int argc, char **argv)
{
    struct ask ask = {.command = &command_hostfile};
    const char *mpi = "openmpi", *key = "address";
    long long ranks = 0;
    struct error error;

    for (int option; (option = ask_next_option(&ask, argc, argv, "n:", options)) >= 0;) {
        if (option == OPTION_NAMES)
            key = "name";
        else if (option == OPTION_MPI && !(mpi = mpi_parse(optarg, &error)))
            return command_misused(&command_hostfile, "%s", error.text);
        else if (option == 'n' && parse_integer(optarg, 1, MOST_RANKS, &ranks, &error) < 0)
            return command_misused(&command_hostfile, "-n: %s", error.text);
    }
    if (optind < argc)
        return command_misused(&command_hostfile, "it takes no argument such as \"%s\"",
                               argv[optind]);

    json_t *places = ask_dispatcher(&ask, json_pack("{ss sI}", "op", "place", "ranks", ranks));
    if (!places)
        return EXIT_CANNOT_RUN;
    if (ask.json)
        return ask_print_json(places);
    print_hosts(places, key, strcmp(mpi, "mpich") == 0);
    return EXIT_DONE;
}

const struct command command_hostfile = {
    .name = "hostfile",
    .topic = TOPIC_RUNNING,
    .summary = "print an MPI host file of the least loaded nodes",
    .help =
        "Usage: vagus hostfile [OPTION...]\n"
        "Prints where `vagus mpirun` would put the ranks now, the best node first. It reserves\n"
        "nothing.\n"
        "\n"
        "  -n, --ranks N         how many (default: every free slot of one network)\n"
        "  --mpi NAME            the format: openmpi (default) or mpich\n"
        "  --names               print the nodes' names, not their addresses\n" ASK_JSON_HELP
            ASK_DIR_HELP,
    .run = hostfile_command,
};
