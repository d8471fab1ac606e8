/* The worker's control sockets. Each client is tunnelled to the dispatcher with its user's name,
 * and the dispatcher decides what it may do. */
#pragma once

#include "worker/worker.h"

/* Listens in the state folder, for people, and in the scratch folder, which every task can reach.
 */
struct clients *clients_create(struct worker *worker, struct error *error);
void clients_destroy(struct clients *clients);
