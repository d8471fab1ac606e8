/* Messages between ranks, over Vagus, MPI or bare TCP. A failure ends the program. */
#pragma once

#include <stddef.h>

/* Returns the rank. `words` are the transport's own arguments. */
int transport_open(char **words);
void transport_close(void);

/* Between ranks 0 and 1. */
void transport_send(const void *data, size_t size);
void transport_receive(void *data, size_t size);

/* An allreduce among all ranks. Bare TCP has none. */
void transport_sum(const double *input, double *sums, size_t count);
