/* The sorted arrays behind the model. They borrow the names. Start one zeroed. */
#pragma once

#include "ganglia/model/model.h"

struct roster_entry {
    const char *name;
    void *item;
};

/* Where `name` is, or would be inserted. */
size_t roster_position(const struct roster *roster, const char *name, bool *found);

void *roster_find(const struct roster *roster, const char *name);
void *roster_next(const struct roster *roster, size_t *at);
void *roster_step(const struct roster *roster, struct cursor *cursor);
int roster_insert(struct roster *roster, size_t position, const char *name, void *item);
void roster_remove(struct roster *roster, const char *name);

/* Removes, in one pass, the items for which `goes` is true. That function may free them. */
void roster_sweep(struct roster *roster, bool (*goes)(void *item, double now), double now);
