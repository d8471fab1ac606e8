/* The carrier at a pool's worker. */
#pragma once

#include "farm/carrier.h"

/* For a child of the leader: see control/ranks/child.h. */
#define MEMBER_SOCKET_VARIABLE "VAGUS_POOL_SOCKET"

/* Whether a pool has started this process. */
bool member_is_wanted(void);
struct carrier *member_join(struct error *error);
