/* The cluster's nodes as the dispatcher last described them. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "policy/weight.h"
#include "vagus/dispatch.h"

/* Start it zeroed. A node keeps its index; one that is no longer listed stays, and is not up. */
struct survey {
    struct vagus_node *nodes;
    size_t count;
    json_t *indices; /* by name; it owns the names */
    json_t *answer;  /* it owns the addresses */
};

void survey_release(struct survey *survey);

/* Takes over the answer to a `nodes` query, even when it fails. */
int survey_take(struct survey *survey, json_t *answer, struct error *error);

/* NULL if there is none. */
const struct vagus_node *survey_find(const struct survey *survey, const char *name);

/* One of `ranks` processes on a node, as a node of one slot. The slots in use there beyond `held`
 * are other jobs'. Without a node it is an idle core. */
struct policy_node survey_describe_rank(const struct vagus_node *node, unsigned ranks,
                                        unsigned held);

/* $VAGUS_NODE, else the host's name. Returns `name`. */
enum { SURVEY_NAME_SIZE = 128 };
const char *survey_own_node(char name[SURVEY_NAME_SIZE]);
