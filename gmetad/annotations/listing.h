/* Answers a query for annotations. */
#pragma once

#include "annotations/annotations.h"
#include "base/array.h"

/* Set the query, zero the rest, and add annotations that last until it is finished. */
struct annotation_listing {
    const struct annotation_query *query;
    ARRAY(struct annotation) chosen;
    bool failed;
};

annotation_visitor annotation_listing_add;

/* Returns {annotations, total, dropped_before}, with the newest first. */
json_t *annotation_listing_finish(struct annotation_listing *listing, double dropped_before);
