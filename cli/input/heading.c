#include "input/heading.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "input/csv.h"

enum { MOST_NAMES = 4096, LISTING_SIZE = 200 };

static size_t count_named(const char *heading, char separator, const char *command)
{
    struct template_naming naming = {0};
    struct pack names = {0};

    csv_split(heading, separator, &names);
    /* A name that is there twice counts, so that heading_apply gets to report it. */
    if (string_list_count(string_list_of(&names)) <= MOST_NAMES &&
        template_number_names(command, string_list_of(&names), &naming, NULL) < 0)
        naming.named++;
    pack_release(&names);
    pack_release(&naming.command);
    return naming.named;
}

char heading_find_separator(const char *heading, const char *command)
{
    char best = HEADING_SEPARATORS[0];
    size_t most = 0;

    for (const char *separator = HEADING_SEPARATORS; *separator; separator++) {
        size_t named = count_named(heading, *separator, command);

        if (named > most) {
            most = named;
            best = *separator;
        }
    }
    return best;
}

static const char *list_names(struct string_list names, char listing[LISTING_SIZE])
{
    size_t size = 0;

    STRING_LIST_EACH (name, names) {
        if (size < LISTING_SIZE && name[0])
            size += (size_t)snprintf(listing + size, LISTING_SIZE - size, "%s\"%s\"",
                                     size > 0 ? ", " : "", name);
    }
    if (size >= LISTING_SIZE)
        memcpy(listing + LISTING_SIZE - sizeof "...", "...", sizeof "...");
    return size > 0 ? listing : "none";
}

int heading_apply(struct string_list names, const char *command, struct template_naming *naming,
                  struct error *error)
{
    char listing[LISTING_SIZE];

    if (string_list_count(names) > MOST_NAMES)
        return error_set(error, E2BIG, "the heading is over the limit of %d columns", MOST_NAMES);
    if (template_number_names(command, names, naming, error) < 0)
        return -1;
    if (!naming->stray[0])
        return 0;
    if (!template_has_placeholder((const char *)naming->command.data))
        return error_set(error, EINVAL,
                         "%s names no column: the heading has %s; check --colsep, and that the "
                         "heading is the first line",
                         naming->stray, list_names(names, listing));
    log_warning("%s names no column, so it stays as it is; the heading has %s", naming->stray,
                list_names(names, listing));
    return 0;
}
