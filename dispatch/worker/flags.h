/* The worker's command line, and the key that it names. */
#pragma once

#include "worker/worker.h"

/* Returns 1 after printing the help. Release the settings in any case. */
int flags_read(struct worker_settings *settings, int count, char **words, struct error *error);
void flags_release(struct worker_settings *settings);
