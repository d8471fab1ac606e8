/* Jobs by their tokens. It chains through the jobs, since a million uthash handles take 56 MB. */
#pragma once

#include <stdint.h>

#include "base/array.h"

struct job;

/* Start it zeroed. */
struct token_table {
    ARRAY(struct job *) buckets;
    size_t count;
};

int token_table_add(struct token_table *table, struct job *job);
void token_table_remove(struct token_table *table, const struct job *job);
struct job *token_table_find(const struct token_table *table, uint64_t token);
void token_table_release(struct token_table *table);
