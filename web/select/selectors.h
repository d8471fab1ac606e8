/* The selectors of a request, which choose among a host's series by family and labels. */
#pragma once

#include "ganglia/model/model.h"
#include "ganglia/query/selector.h"
#include "http/request.h"

enum { MOST_SELECTORS = 16 };

/* Start it zeroed. */
struct selectors {
    struct selector *items[MOST_SELECTORS];
    int count;
};

/* Release them even after a failure. */
int selectors_read(const struct request *request, const char *name, struct selectors *selectors,
                   struct error *error);
void selectors_release(struct selectors *selectors);

/* As host_next_series, over the numeric series that the selector takes. */
const struct series *selector_next(const struct selector *selector, const struct host *host,
                                   size_t *at);
