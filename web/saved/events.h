/* ganglia-web's events and our notes, each in the other's form. */
#pragma once

#include <jansson.h>

#include "ganglia/alerts.h"

/* Adds the events that the query takes to its answer, {"annotations", "total"}, as notes. */
int events_merge(json_t *listing, const json_t *events, const struct annotation_query *query);

/* Appends the notes of such an answer to an array of events. */
void events_add_notes(json_t **events, const json_t *listing);
