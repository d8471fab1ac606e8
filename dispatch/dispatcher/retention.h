/* Forgets jobs that have ended, with their output: all after a time, and sooner those whose results
 * a client has had, when there are many. */
#pragma once

#include "dispatcher/dispatcher.h"

void retention_tick(struct dispatcher *dispatcher);
