#include "ganglia/model/roster.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_CAPACITY = 8 };

size_t roster_position(const struct roster *roster, const char *name, bool *found)
{
    size_t low = 0;
    size_t high = roster->count;

    while (low < high) {
        size_t middle = (low + high) / 2;
        int order = strcmp(name, roster->entries[middle].name);

        if (order == 0) {
            *found = true;
            return middle;
        }
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    *found = false;
    return low;
}

void *roster_find(const struct roster *roster, const char *name)
{
    bool found;
    size_t position = roster_position(roster, name, &found);

    return found ? roster->entries[position].item : NULL;
}

void *roster_next(const struct roster *roster, size_t *at)
{
    return *at < roster->count ? roster->entries[(*at)++].item : NULL;
}

void *roster_step(const struct roster *roster, struct cursor *cursor)
{
    bool found;
    size_t position = roster_position(roster, cursor->name, &found);

    position += found;
    if (position >= roster->count)
        return NULL;
    snprintf(cursor->name, sizeof cursor->name, "%s", roster->entries[position].name);
    return roster->entries[position].item;
}

static int resize(struct roster *roster, uint32_t capacity)
{
    struct roster_entry *entries = reallocarray(roster->entries, capacity, sizeof *entries);

    if (!entries)
        return -1;
    roster->entries = entries;
    roster->capacity = capacity;
    return 0;
}

int roster_insert(struct roster *roster, size_t position, const char *name, void *item)
{
    if (roster->count == roster->capacity &&
        resize(roster, roster->capacity ? roster->capacity * 2 : LEAST_CAPACITY) < 0)
        return -1;

    struct roster_entry *entry = &roster->entries[position];
    memmove(entry + 1, entry, (roster->count++ - position) * sizeof *entry);
    *entry = (struct roster_entry){name, item};
    return 0;
}

static void give_back_room(struct roster *roster)
{
    if (roster->count == 0) {
        free(roster->entries);
        *roster = (struct roster){0};
    } else if (roster->count < roster->capacity / 4) {
        resize(roster, roster->count * 2);
    }
}

void roster_remove(struct roster *roster, const char *name)
{
    bool found;
    size_t position = roster_position(roster, name, &found);

    if (!found)
        return;

    struct roster_entry *entry = &roster->entries[position];
    memmove(entry, entry + 1, (--roster->count - position) * sizeof *entry);
    give_back_room(roster);
}

void roster_sweep(struct roster *roster, bool (*goes)(void *item, double now), double now)
{
    uint32_t count = roster->count;

    /* Rebuilding the count from 0 keeps the roster valid for an observer that reads it
     * meanwhile. */
    roster->count = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct roster_entry entry = roster->entries[i];

        if (!goes(entry.item, now))
            roster->entries[roster->count++] = entry;
    }
    give_back_room(roster);
}
