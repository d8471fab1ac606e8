#include "select/selectors.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "http/parameter.h"

int selectors_read(const struct request *request, const char *name, struct selectors *selectors,
                   struct error *error)
{
    const char *texts[MOST_SELECTORS];
    const int count = parameter_list(request, name, texts, MOST_SELECTORS, error);

    for (int i = 0; i < count; i++) {
        struct selector *selector = selector_parse(texts[i], error);

        if (!selector)
            return error_prefix(error, "%s: ", name);
        selectors->items[selectors->count++] = selector;
        /* The parser leaves braces without = in the name, where they would match nothing. */
        if (strpbrk(selector->name, "{}"))
            return error_set(error, EINVAL,
                             "%s: in %.200s: a label needs a value, as in {mount=\"/home\"}; "
                             "for a brace in a name, write ?",
                             name, texts[i]);
    }
    return count < 0 ? -1 : 0;
}

void selectors_release(struct selectors *selectors)
{
    while (selectors->count > 0)
        free(selectors->items[--selectors->count]);
}

const struct series *selector_next(const struct selector *selector, const struct host *host,
                                   size_t *at)
{
    const struct series *series;

    do
        series = host_next_series(host, at);
    while (series && (series->metadata->type == METRIC_STRING ||
                      !selector_matches(selector, series->metadata)));
    return series;
}
