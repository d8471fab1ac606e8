/* Runs a network test as jobs: one of responders, then one of probes for each round.
 *
 * In round 0 every node measures its idle latency to all others. In round R it floods the node R
 * places after it, so each sends one flow and receives one. */
#pragma once

#include <jansson.h>

#include "base/string_list.h"

struct survey_settings {
    const char *socket;
    struct string_list nodes; /* empty for all that are up */
    double seconds;           /* of each flood */
    unsigned port;            /* of the responders; 0 for any */
};

/* Returns {FROM: {TO: figures}}, with the figures of probe.h. SIGINT and SIGTERM cancel it. */
json_t *survey_run(const struct survey_settings *settings, struct error *error);
