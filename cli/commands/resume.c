/* vagus resume: puts nodes back in service. */
#include "base/json.h"
#include "listing/ask.h"

extern const struct command command_resume;

static const struct option options[] = {ASK_DIR_OPTION, {0}};

static int run(int argc, char **argv)
{
    struct ask ask = {.command = &command_resume};
    int status = EXIT_DONE;

    ask_next_option(&ask, argc, argv, "", options);
    if (optind == argc)
        return command_misused(&command_resume, "name a node");
    for (int i = optind; i < argc; i++)
        status |=
            ask_order(&ask, json_pack("{s:s, s:o}", "op", "resume", "node", json_of_text(argv[i])));
    return status;
}

const struct command command_resume = {
    .name = "resume",
    .topic = TOPIC_CLUSTER,
    .summary = "give drained nodes work again",
    .help = "Usage: vagus resume [OPTION...] NODE...\n"
            "Gives work again to nodes that were drained, or set aside for failing tasks.\n"
            "For root and the user who runs the dispatcher.\n"
            "\n" ASK_DIR_HELP,
    .run = run,
};
