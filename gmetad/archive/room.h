#pragma once

#include <stdint.h>

#include "base/error.h"

/* Fails with ENOSPC if `bytes` more at `path`, which need not exist yet, would go below the floor
 * of free space. The message is the cause alone. Blocks. */
int room_check(const char *path, int64_t bytes, struct error *error);
