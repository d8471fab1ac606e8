/* vagus resume: puts nodes back in service. */
#include "base/json.h"
#include "listing/ask.h"

extern const struct command command_resume;

static const struct option options[] = {ASK_DIR_OPTION, {0}};

static int run(int argc, char **argv)
{
    struct ask ask = {.command = &command_resume};
    struct pack names = {0};

    ask_next_option(&ask, argc, argv, "", options);

    int status = ask_named_nodes(&ask, argc, argv, &names);
    if (status == EXIT_DONE)
        STRING_LIST_EACH (name, string_list_of(&names))
            status |= ask_order(
                &ask, json_pack("{s:s, s:o}", "op", "resume", "node", json_of_text(name)));
    pack_release(&names);
    return status;
}

const struct command command_resume = {
    .name = "resume",
    .topic = TOPIC_CLUSTER,
    .summary = "give drained nodes work again",
    .help = "Usage: vagus resume [OPTION...] NODE...\n"
            "Gives work again to nodes that were drained, or set aside for failing tasks.\n"
            "For root and the user who runs the dispatcher. NODE may be a list: n[01-16],gpu*\n"
            "\n" ASK_DIR_HELP,
    .run = run,
};
