/* Messages between two ranks, over Vagus, MPI or bare TCP. A failure ends the program. */
#pragma once

#include <stddef.h>

/* Returns the rank, 0 or 1. `words` are the transport's own arguments. */
int transport_open(char **words);
void transport_close(void);

void transport_send(const void *data, size_t size);
void transport_receive(void *data, size_t size);
