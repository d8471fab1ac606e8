/* `vagus launch` without a cluster: the ranks are this process's children, and need no daemon. */
#pragma once

#include "gang/gang.h"

/* Whether the options ask for nothing that only a worker does, such as a limit or tagged lines. */
bool here_suffices(const struct gang *gang);

/* `argv` ends with NULL. Reports its own errors. */
struct follow_ending here_launch(const struct gang *gang, char *const *argv);
