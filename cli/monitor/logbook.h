/* What `vagus alerts`, `vagus silence` and `vagus note` share: their options, which become the
 * fields of one request to gmetad. */
#pragma once

#include "command/command.h"
#include "listing/table.h"
#include "monitor/monitor.h"

/* The long name of such an option is that of its field. */
enum {
    LOGBOOK_TEXT = MONITOR_OPTION_END,
    LOGBOOK_FLAG,
    LOGBOOK_NUMBER,
    LOGBOOK_PAST_TIME,
    LOGBOOK_COMING_TIME,
    LOGBOOK_DURATION,
};

/* `place` is that in the command's table. */
// clang-format off
#define LOGBOOK_OPTION(place, name, kind) \
    {name, (kind) == LOGBOOK_FLAG ? no_argument : required_argument, NULL, (place) << 16 | (kind)}
// clang-format on

/* Returns the fields. Prints the error and returns NULL if an option is wrong. */
json_t *logbook_read_options(const struct command *command, int argc, char **argv,
                             const struct option *options, struct monitor *monitor);

/* Sends a copy of the fields as a request, with that "op" and "kind". */
json_t *logbook_ask(struct monitor *monitor, const json_t *fields, const char *op,
                    const char *kind);

/* Asks for annotations of a kind, and prints them. Returns the exit status, as do the next two. */
int logbook_list(struct monitor *monitor, const json_t *fields, const char *kind,
                 const struct column *columns);

/* Prints the id of the new annotation. */
int logbook_add(struct monitor *monitor, const json_t *fields, const char *kind);
int logbook_withdraw(struct monitor *monitor, json_t *fields, const char *kind,
                     const char *id_field);

/* Prints the array under `key`, and says if that is only some of the "total". Takes over `answer`.
 */
int logbook_print(json_t *answer, const char *key, const json_t *fields,
                  const struct column *columns);
