/* Hosts of different clusters that have one name. They form a ring through their presences. */
#pragma once

#include "grid/grid.h"

/* For a host that has just got its presence. */
void namesakes_join(struct host *host);

/* Its own `namesake` still leads to one of the others afterwards, if there were any. */
void namesakes_leave(const struct host *host);

bool host_has_namesakes(const struct host *host);

/* The one that the name stands for: that of the cluster `own`, even if it is down. Else one that is
 * up, that of the cluster `usual`, and the first by its cluster's name, in this order. */
const struct host *namesakes_choose(const struct host *host, const char *own, const char *usual);
