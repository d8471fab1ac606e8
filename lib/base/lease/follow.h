/* For a second daemon of a head: it runs only within the terms of the one that holds the lease. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Returns once this machine's holder is the only one, having called `waits` if that is not so at
 * once. From then on the kernel kills this process when it would kill the holder. Without heads/ in
 * the state folder it returns at once, and the same holds from whenever that appears.
 * Returns whether there is a heads/, or -1. */
int lease_follow(const char *folder, void (*waits)(void *context), void *context,
                 struct error *error);
