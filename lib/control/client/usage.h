/* The answer to a `usage` query, as CSV. */
#pragma once

#include <jansson.h>

#include "base/pack.h"

/* A heading and a line for each row. What is unknown is an empty cell. */
void usage_write_csv(const json_t *answer, struct pack *out);
