/* A node that joined with --yield is somebody's desktop. Its tasks are paused while it has foreign
 * load, and are moved if that lasts. */
#pragma once

#include "dispatcher/plan/memory.h"

void yield_hear(struct plan *plan, const struct change *change);
void yield_sweep(struct plan *plan);
