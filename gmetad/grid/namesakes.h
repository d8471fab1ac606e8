/* Hosts of different clusters that have one name. They form a ring through their presences. */
#pragma once

#include "grid/grid.h"

/* For a host that has just got its presence. */
void namesakes_join(struct host *host);

/* Its own `namesake` still leads to one of the others afterwards, if there were any. */
void namesakes_leave(const struct host *host);

bool host_has_namesakes(const struct host *host);

/* Chooses the host that the name stands for. The one in the cluster `own` wins even if it is down.
 * Otherwise it prefers a host that is up, then the one in the cluster `usual`, then the first by
 * cluster name. */
const struct host *namesakes_choose(const struct host *host, const char *own, const char *usual);
