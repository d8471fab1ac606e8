/* Which seat is which MPI rank. To MPI, the nodes that have one address in one network are one
 * host, and a host's ranks come in a row. Every seat has the same plan. */
#pragma once

#include "base/net/address.h"
#include "vagus/runtime.h"

/* What a seat says of itself. It is all bytes, so unlike machines read it alike. */
struct introduction {
    char address[ADDRESS_TEXT_SIZE];
    char host_name[72];
    uint8_t port[2];  /* on which it can be reached, for reach.h */
    uint8_t cores[2]; /* that it may use, rounded up */
};

struct host {
    const struct introduction *first;
    int seat; /* the first there */
    int ranks;
    int cores;
    int network;
    bool is_out_of_reach;                /* from this seat's host; reach.h finds out */
    char mpi_address[ADDRESS_TEXT_SIZE]; /* under which MPI knows it */
};

/* Start it zeroed. */
struct plan {
    char doors[24]; /* random */
    struct introduction *seats;
    int32_t *host_of; /* each seat */
    int seat_count;
    struct host *hosts;
    int host_count;
    int own_host, own_rank;
    int listener;
    bool spans;      /* the head has put its hosts in several networks */
    bool is_bridged; /* see bridge/map.h */
};

/* A collective. It leaves every seat with a connection to seat 0, which outlives the dispatcher. */
int plan_make(struct plan *plan, struct vagus_group *seats, struct error *error);
void plan_release(struct plan *plan);

/* From then on, MPI is shown the bridge's addresses. */
void plan_bridge(struct plan *plan);

/* NULL if MPI knows none by that address. */
const struct host *plan_find_host(const struct plan *plan, const char *address);

uint16_t plan_port_of(const struct host *host);
