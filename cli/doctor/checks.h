/* The doctor's checks. Each adds to `findings`, and changes nothing in the cluster. */
#pragma once

#include "cluster/node.h"
#include "doctor/findings.h"

/* disk.c: room and free inodes under the state folder and its RRDs. */
void check_disks(json_t *findings, const char *folder);

/* head.c: gmetad, what it hears, and the dashboard. `setup` may be NULL. */
void check_monitoring(json_t *findings, const char *folder, const json_t *setup);

/* nodes.c: the dispatcher's view of every node. */
void check_nodes(json_t *findings, const json_t *nodes);

/* nodes.c: whether to wait longer than the seconds `waited` so far, because a node has just joined
 * and its first metrics may be on their way. */
bool expects_first_metrics(const json_t *nodes, double waited);

/* reach.c: from this machine to the head: the port, the key and the way for metrics. The last two
 * parameters may be NULL. Returns whether the head admits the key. */
bool check_way_to_head(json_t *findings, const char *head, const char *key_path, const char *name);

/* reach.c: whether this machine can send to the channel's group, if it has one. */
void check_multicast(json_t *findings, const struct channel *channel);

/* reach.c: opens a TCP connection and closes it. Fails with the kernel's errno, or ETIMEDOUT. */
int knock(const struct address *address);
