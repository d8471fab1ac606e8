#pragma once

#include <pthread.h>

#include "base/error.h"

/* The thread has every signal blocked, so that it takes none of the program's. */
int thread_start(pthread_t *thread, void *(*run)(void *context), void *context,
                 struct error *error);
