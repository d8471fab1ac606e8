/* How the workers of a pool on a cluster reach their leader, and how each end knows the other.
 *
 * The leader listens on a local socket, for workers of its own user and machine, and on each of its
 * addresses that leads to a node. Each end sends an HMAC, under the pool's secret, of the worker's
 * number and the address that it dialled. A number is good once. After that, data is plain. */
#pragma once

#include <stdbool.h>

#include "advice/survey.h"
#include "base/array.h"
#include "base/net/address.h"
#include "control/digest.h"

/* In a worker's environment. */
#define GATE_ADDRESSES_VARIABLE "VAGUS_POOL_ADDRESSES"
#define GATE_SECRET_VARIABLE "VAGUS_POOL_SECRET"

enum { GATE_SECRET_SIZE = 65, GATE_MOST_ENTRANCES = 16, GATE_MOST_CALLERS = 256 };

struct greeting {
    uint8_t number[4];
    uint8_t proof[DIGEST_SIZE];
};

struct gate {
    int descriptor; /* readable when gate_admit has something to do */
    char secret[GATE_SECRET_SIZE];
    char addresses[GATE_MOST_ENTRANCES * ADDRESS_TEXT_SIZE]; /* with commas between */

    struct entrance {
        int listener;
        struct address host; /* zeroed for the local socket */
        char name[ADDRESS_TEXT_SIZE];
    } entrances[GATE_MOST_ENTRANCES];
    unsigned entrance_count;
    size_t nodes_seen; /* a sum that changes when nodes join or come up */

    /* Those who have yet to prove anything. A new one pushes out the oldest. */
    struct caller {
        int socket;
        const struct entrance *entrance; /* NULL for a free place */
        struct greeting greeting;
        size_t received;
    } callers[GATE_MOST_CALLERS];
    unsigned next_caller;
};

struct gate *gate_create(struct error *error);
void gate_destroy(struct gate *gate);

/* Listens on the addresses that lead to these nodes too. */
void gate_open_to(struct gate *gate, const struct survey *survey);

/* Returns the socket of a worker that has proved its `number`, or -1 if there is none now. */
int gate_admit(struct gate *gate, uint32_t *number);

/* At a worker: tries each address in turn. */
int gate_dial(const char *addresses, const char *secret, uint32_t number, struct error *error);
