/* Lets a second daemon of a head, such as gmetad, run only while that head holds the lease. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Returns once the head on this machine holds the lease, and calls `waits` if it has to wait for
 * that. From then on the kernel kills this process whenever it would kill the holder. If the state
 * folder has no heads/, it returns at once, and the rule applies from when heads/ appears. Returns
 * whether there is a heads/, or -1. */
int lease_follow(const char *folder, void (*waits)(void *context), void *context,
                 struct error *error);
