/* The names of the addresses that datagrams come from, and the datagrams that wait for one. */
#pragma once

#include "base/net/address.h"
#include "ganglia/model/model.h"

struct event_base;
struct senders;

struct sender {
    const char *name;
    char address[INET6_ADDRSTRLEN];
};

typedef void senders_replay(void *context, const struct sender *sender, const void *bytes,
                            size_t size);

/* A name is forgotten once `cluster` has no host of that name. */
struct senders *senders_create(struct event_base *base, const struct cluster *cluster,
                               senders_replay *replay, void *context);
void senders_destroy(struct senders *senders);

/* Returns NULL with errno EINPROGRESS if it has kept the datagram to replay once the name is known,
 * and with another errno if there is no room for the sender. */
const struct sender *senders_identify(struct senders *senders, const struct address *address,
                                      const void *bytes, size_t size);
