/* The configuration files that `up` and `join` write for the monitoring daemons.
 *
 * Each is written anew at every start, and ends with the user's own files from a folder of the
 * same name plus ".d" in the state folder. */
#pragma once

#include "cluster/head.h"
#include "cluster/node.h"

/* `tunnel` is a second place to send to, or NULL. */
int config_write_gmond(const char *path, const struct node *node, const struct address *tunnel,
                       struct error *error);

int config_write_gmetad(const char *path, const struct head *head, struct error *error);

/* Whether --show-commands is given, or a file in gmetad.conf.d mentions that setting. */
bool config_may_show_commands(const struct head *head);
