/* The way that metrics take from the nodes to the head. */
#pragma once

#include <net/if.h>

#include "base/net/address.h"

enum { CLUSTER_NAME_SIZE = 128 };

struct channel {
    char cluster[CLUSTER_NAME_SIZE];
    struct address address;      /* a multicast group or the head; AF_UNSPEC if it has no channel */
    char interface[IF_NAMESIZE]; /* for a group */
};

/* A cluster's name becomes a folder, and a line of several files. */
int channel_name_cluster(struct channel *channel, const char *name, struct error *error);

/* Reads a numeric ADDRESS:PORT. */
int channel_parse_address(const char *text, struct address *address, struct error *error);

/* Takes the interface that has the address `own`. False if none has, or it cannot multicast. */
bool channel_find_interface(struct channel *channel, const struct address *own);

/* Binds a socket of `type` to the address, and fills in the port if that is 0. */
int channel_bind(struct address *address, int type, struct error *error);
