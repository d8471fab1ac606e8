#include "monitor/logbook.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/parse.h"
#include "listing/ask.h"
#include "listing/text.h"

static json_t *read_value(int kind, const char *text, struct error *error)
{
    long long number;
    double seconds;

    switch (kind) {
    case LOGBOOK_FLAG:
        return json_true();
    case LOGBOOK_NUMBER:
        return parse_integer(text, 1, UINT32_MAX, &number, error) < 0 ? NULL : json_integer(number);
    case LOGBOOK_PAST_TIME:
        return when_parse(text, clock_wall(), &seconds, error) < 0 ? NULL : json_real(seconds);
    case LOGBOOK_COMING_TIME:
        return when_parse_coming(text, clock_wall(), &seconds, error) < 0 ? NULL
                                                                          : json_real(seconds);
    case LOGBOOK_DURATION:
        return parse_duration_with_unit(text, &seconds, error) < 0 ? NULL : json_real(seconds);
    default:
        /* An empty variable in a script must not widen the choice to all. */
        error_set(error, EINVAL, "it is empty");
        return *text ? json_of_text(text) : NULL;
    }
}

json_t *logbook_read_options(const struct command *command, int argc, char **argv,
                             const struct option *options, struct monitor *monitor)
{
    json_t *fields = json_object();
    struct error error;

    for (int option; (option = command_next_option(command, argc, argv, "", options)) != -1;) {
        const char *name = options[option >> 16].name;

        if (option < MONITOR_OPTION_END) {
            monitor_take_option(monitor, option, optarg);
        } else if (json_object_set_new(fields, name, read_value(option & 0xffff, optarg, &error)) <
                   0) {
            command_misused(command, "--%s: %s", name, error.text);
            json_decref(fields);
            return NULL;
        }
    }
    return fields;
}

json_t *logbook_ask(struct monitor *monitor, const json_t *fields, const char *op, const char *kind)
{
    return monitor_ask(
        monitor, json_merge(json_deep_copy(fields), json_pack("{ss ss}", "op", op, "kind", kind)));
}

int logbook_print(json_t *answer, const char *key, const json_t *fields,
                  const struct column *columns)
{
    if (!answer)
        return EXIT_CANNOT_RUN;

    json_t *rows = json_object_get(answer, key);
    double total = json_get_number(answer, "total"),
           dropped = json_get_number(answer, "dropped_before");
    int status = ask_print(&(struct ask){.json = json_object_get(fields, "json")}, columns,
                           json_incref(rows));
    char text[TEXT_SIZE];

    fflush(stdout);
    if (total > (double)json_array_size(rows))
        log_info("these are %zu of %.0f; choose more narrowly to see the others",
                 json_array_size(rows), total);
    if (!isnan(dropped) && !(dropped < json_get_number(fields, "since")))
        log_info("some from before %s are no longer kept", text_time(dropped, text));
    json_decref(answer);
    return status;
}

int logbook_list(struct monitor *monitor, const json_t *fields, const char *kind,
                 const struct column *columns)
{
    return logbook_print(logbook_ask(monitor, fields, "annotations", kind), "annotations", fields,
                         columns);
}

int logbook_add(struct monitor *monitor, const json_t *fields, const char *kind)
{
    json_t *answer = logbook_ask(monitor, fields, "annotate", kind);

    if (!answer)
        return EXIT_CANNOT_RUN;
    printf("%.0f\n", json_get_number(answer, "id"));
    json_decref(answer);
    return EXIT_DONE;
}

int logbook_withdraw(struct monitor *monitor, json_t *fields, const char *kind,
                     const char *id_field)
{
    json_object_set(fields, "id", json_object_get(fields, id_field));

    json_t *answer = logbook_ask(monitor, fields, "withdraw", kind);
    int status = answer ? EXIT_DONE : EXIT_CANNOT_RUN;
    json_decref(answer);
    return status;
}
