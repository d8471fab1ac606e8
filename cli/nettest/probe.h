/* Measures the way from this node to a responder. Each call returns a JSON object with its figures,
 * or with "error". A latency is the median round trip in seconds; bandwidth is bytes a second. */
#pragma once

#include <jansson.h>

#include "base/net/address.h"

/* "latency". */
json_t *probe_idle(const struct address *responder, const char *secret);

/* "bandwidth" of one connection, and "loaded_latency" of another beside it. */
json_t *probe_loaded(const struct address *responder, const char *secret, double seconds);
