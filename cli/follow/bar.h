/* The progress line:  job 7 [#########           ] 45% 450/1000, 8 running, 2 failed, 1m20s left */
#pragma once

#include "control/client/job.h"

enum { BAR_SIZE = 256 };

/* At most `width` characters. If there is too little room, the bar is the first thing left out. */
void bar_format(char line[BAR_SIZE], unsigned width, uint64_t job,
                const struct client_progress *progress);
