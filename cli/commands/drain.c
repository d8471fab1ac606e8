/* vagus drain: takes nodes out of service, gently. */
#include <poll.h>
#include <string.h>

#include "base/json.h"
#include "base/log.h"
#include "listing/ask.h"

extern const struct command command_drain;

enum { POLL_MILLISECONDS = 200 };
enum { OPTION_REASON = 512, OPTION_WAIT };

static const struct option options[] = {
    ASK_DIR_OPTION,
    {"reason", required_argument, NULL, OPTION_REASON},
    {"wait", no_argument, NULL, OPTION_WAIT},
    {0},
};

static int await_empty(struct ask *ask, const char *name)
{
    for (;; poll(NULL, 0, POLL_MILLISECONDS)) {
        json_t *nodes = ask_nodes(ask);
        if (!nodes)
            return EXIT_CANNOT_RUN;

        const char *state = json_get_text(ask_listed_node(nodes, name), "state");
        bool busy = strcmp(state, "draining") == 0 || strcmp(state, "silent") == 0;
        bool resumed = strcmp(state, "up") == 0 || strcmp(state, "paused") == 0;
        json_decref(nodes);
        if (resumed)
            log_error("%s was resumed before it was empty", name);
        if (!busy)
            return resumed ? EXIT_CANNOT_RUN : EXIT_DONE;
    }
}

static int run(int argc, char **argv)
{
    struct ask ask = {.command = &command_drain};
    const char *reason = "";
    struct pack names = {0};
    bool waits = false;

    for (int option; (option = ask_next_option(&ask, argc, argv, "", options)) >= 0;) {
        if (option == OPTION_REASON)
            reason = optarg;
        waits |= option == OPTION_WAIT;
    }

    int status = ask_named_nodes(&ask, argc, argv, &names);
    if (status != EXIT_DONE)
        pack_reset(&names);
    STRING_LIST_EACH (name, string_list_of(&names))
        status |= ask_order(&ask, json_pack("{s:s, s:o, s:o}", "op", "drain", "node",
                                            json_of_text(name), "reason", json_of_text(reason)));
    STRING_LIST_EACH (name, string_list_of(&names))
        if (waits && status == EXIT_DONE)
            status = await_empty(&ask, name);
    pack_release(&names);
    return status;
}

const struct command command_drain = {
    .name = "drain",
    .topic = TOPIC_CLUSTER,
    .summary = "give nodes no new work",
    .help = "Usage: vagus drain [OPTION...] NODE...\n"
            "Lets the nodes finish their tasks, and gives them no more until `vagus resume`.\n"
            "For root and the user who runs the dispatcher. NODE may be a list: n[01-16],gpu*\n"
            "\n"
            "  --reason TEXT         what `vagus nodes` says of them\n"
            "  --wait                return once their tasks have ended\n" ASK_DIR_HELP,
    .run = run,
};
