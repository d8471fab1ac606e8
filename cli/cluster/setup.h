/* What `up` or `join` was last started with, kept in the state folder for `vagus doctor`. */
#pragma once

#include <jansson.h>

#include "cluster/head.h"
#include "cluster/node.h"

int setup_save_head(const struct head *head, struct error *error);
int setup_save_node(const struct node *node, struct error *error);

/* Returns {"dispatcher", "dashboard", "channel", "interface"} for a head, {"head", "key", "name"}
 * for a node, or NULL where neither has run. */
json_t *setup_load(const char *folder);
