/* The hosts of `expect_hosts`. They never expire, and one that has not been heard is listed as
 * down, with no address, and as last heard at the epoch. */
#pragma once

#include "grid/grid.h"

struct expected;

/* Hosts get until the clock_monotonic time `settled` to be heard. It follows the grid's settings.
 */
struct expected *expected_create(struct grid *grid, double settled);
void expected_destroy(struct expected *expected);

bool expected_has(const struct config *config, const char *cluster, const char *host);
