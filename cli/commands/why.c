/* vagus why: the dispatcher's reasons, in plain words. */
#include "listing/ask.h"

extern const struct command command_why;

static const struct option options[] = {ASK_DIR_OPTION, ASK_JSON_OPTION, {0}};

static int run(int argc, char **argv)
{
    struct ask ask = {.command = &command_why};

    ask_next_option(&ask, argc, argv, "", options);

    struct target target = ask_target_or_newest(&ask, argc, argv, true);
    json_t *answer = ask_dispatcher(&ask, ask_about("why", target));
    if (!answer || ask.json)
        return ask_print_json(answer);

    const json_t *lines = json_object_get(answer, "lines");
    for (size_t i = 0; i < json_array_size(lines); i++)
        if (json_is_string(json_array_get(lines, i)))
            table_print_line(json_string_value(json_array_get(lines, i)));
    json_decref(answer);
    return EXIT_DONE;
}

const struct command command_why = {
    .name = "why",
    .topic = TOPIC_JOBS,
    .summary = "say why a job waits, or why a task ran where it did",
    .help = "Usage: vagus why [OPTION...] [JOB[.TASK]]\n"
            "Says why the job or task waits, or why it ran where it did. Without JOB it takes\n"
            "your newest.\n"
            "\n" ASK_JSON_HELP ASK_DIR_HELP,
    .run = run,
};
