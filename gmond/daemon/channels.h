/* Says in words where the data of a configuration comes from and goes. */
#pragma once

#include "config/config.h"

/* Looks names up, so it blocks. `metrics` is how many the groups hold, with those `of_devices`. */
void channels_print(const struct config *config, size_t metrics, size_t of_devices);
