/* What the commands that admit nodes need from the head's state folder. */
#pragma once

#include <limits.h>

#include "base/net/address.h"
#include "control/key.h"

/* Finds the head's state folder, which is `named` unless that is NULL, and reads the key there. */
int keys_load_cluster(const char *named, char folder[PATH_MAX], struct key *key,
                      struct error *error);

/* Where the dispatcher listens. */
int keys_read_listener(const char *folder, struct address *address, struct error *error);

/* The same, but it fails if that is loopback, which no other machine can reach. */
int keys_find_listener(const char *folder, struct address *address, struct error *error);
