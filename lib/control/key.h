/* The cluster's key, and the keys of nodes, each an HMAC of the node's name under the first.
 *
 * An enrolment token is such a key too, for a name that no node can have: '+' and the token's id.
 *
 * As text a key is one line: "vagus-cluster-key-1 HEX", "vagus-node-key-1 NAME HEX" or
 * "vagus-token-1 ID HEX". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/pack.h"

enum { KEY_SIZE = 32, NODE_NAME_SIZE = 128, KEY_TEXT_SIZE = 256 };

struct key {
    char node[NODE_NAME_SIZE]; /* empty for the cluster's key */
    uint8_t secret[KEY_SIZE];
};

/* Letters, digits, '.', '-' and '_', starting with a letter or digit. */
int key_check_node_name(const char *name, struct error *error);

/* Adds the names of a host list without patterns to a string list. */
int key_expand_node_names(const char *text, struct pack *names, struct error *error);

/* Reads a key of either kind. */
int key_load(const char *path, struct key *key, struct error *error);

/* Reads the cluster's key, which it first makes if the file is missing. */
int key_load_or_create(const char *path, struct key *key, struct error *error);

/* The key of the node `name`: derived from a cluster key, or `key` itself if it is that node's. */
int key_for_node(const struct key *key, const char *name, struct key *node_key,
                 struct error *error);

void key_for_token(const struct key *cluster_key, uint64_t id, struct key *token);

/* The id of the token that has this in place of a node's name; 0 for a node's name. */
uint64_t key_token_id(const char *name);

/* A proof that the node of that name has the cluster's key, which only a head's own nodes do. */
void key_prove_head(const struct key *cluster_key, const char *name, uint8_t proof[KEY_SIZE]);

/* What the ranks of the job with that token prove to each other, and to the relay. */
void key_for_job(const struct key *cluster_key, uint64_t token, struct key *secret);

/* With its newline. Returns `text`. */
const char *key_text(const struct key *key, char text[KEY_TEXT_SIZE]);
