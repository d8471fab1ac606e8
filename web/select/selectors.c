#include "select/selectors.h"

#include <stdlib.h>

#include "http/parameter.h"

int selectors_read(const struct request *request, const char *name, struct selectors *selectors,
                   struct error *error)
{
    const char *texts[MOST_SELECTORS];
    const int count = parameter_list(request, name, texts, MOST_SELECTORS, error);

    for (; selectors->count < count; selectors->count++)
        if (!(selectors->items[selectors->count] = selector_parse(texts[selectors->count], error)))
            return error_prefix(error, "%s: ", name);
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
