/* The nodes that a job names, by their names or by patterns. */
#pragma once

#include <stdbool.h>

#include "base/error.h"
#include "base/hash.h"

struct choice {
    double weight; /* 0 if it was only named */
    UT_hash_handle hh;
    char node[];
};

/* Start it zeroed. */
struct choices {
    struct choice *by_name, *patterns;
};

/* Fails with EINVAL or E2BIG, saying why, or with ENOMEM. */
int choices_add(struct choices *choices, const char *node, double weight, struct error *error);
void choices_release(struct choices *choices);

bool choices_are_made(const struct choices *choices);

/* The node's own entry, or else the first pattern that it matches; or NULL. */
const struct choice *choices_find(const struct choices *choices, const char *node);
