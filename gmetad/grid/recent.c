#include "grid/recent.h"

#include <stdbool.h>
#include <stdlib.h>

enum { TICKS_A_SECOND = 10, FIRST_CAPACITY = 4, MOST_CAPACITY = RECENT_SECONDS * TICKS_A_SECOND };

/* Ticks wrap, so only their differences mean anything. */
struct __attribute__((packed)) recent_entry {
    uint32_t tick;
    double value;
};

static uint32_t tick_of(double time)
{
    return (uint32_t)(int64_t)(time * TICKS_A_SECOND);
}

static double age_of(const struct recent_entry *entry, double now)
{
    return (double)(int32_t)(tick_of(now) - entry->tick) / TICKS_A_SECOND;
}

static struct recent_entry *entry_at(const struct recent *recent, size_t index)
{
    index += recent->first;
    return &recent->entries[index < recent->capacity ? index : index - recent->capacity];
}

/* Keeps the newest that fit. */
static void resize(struct recent *recent, struct recent_budget *budget, size_t capacity)
{
    struct recent_entry *entries = capacity > 0 ? malloc(capacity * sizeof *entries) : NULL;
    size_t count = recent->count < capacity ? recent->count : capacity;

    if (!entries && capacity > 0)
        return;
    for (size_t i = 0; entries && i < count; i++)
        entries[i] = *entry_at(recent, recent->count - count + i);
    free(recent->entries);
    budget->used += capacity * sizeof *entries;
    budget->used -= recent->capacity * sizeof *entries;
    *recent = (struct recent){entries, (uint16_t)capacity, (uint16_t)count, 0};
}

/* A ring may grow past an equal share while a quarter of the budget is free. It shrinks back to
 * that share when less than an eighth is free. */
static size_t capacity_for(const struct recent *recent, const struct recent_budget *budget,
                           bool wants_more)
{
    size_t share = budget->limit / sizeof(struct recent_entry) / (budget->series + 1);
    size_t room = (budget->limit - budget->used) / sizeof(struct recent_entry);
    size_t grown = recent->capacity + recent->capacity / 2 + FIRST_CAPACITY;

    if (recent->capacity > share && budget->used > budget->limit / 8 * 7)
        return share;
    if (grown > share && budget->used > budget->limit / 4 * 3)
        grown = share;
    if (grown > MOST_CAPACITY)
        grown = MOST_CAPACITY;
    return wants_more && grown > recent->capacity && grown - recent->capacity <= room
               ? grown
               : recent->capacity;
}

void recent_add(struct recent *recent, struct recent_budget *budget, double time, double value)
{
    if (recent->count > 0 && age_of(entry_at(recent, recent->count - 1), time) <= 0) {
        entry_at(recent, recent->count - 1)->value = value;
        return;
    }
    if (recent->count == recent->capacity) {
        bool all_wanted = recent->count < 2 || age_of(entry_at(recent, 1), time) < RECENT_SECONDS;
        size_t capacity = capacity_for(recent, budget, all_wanted);

        if (capacity != recent->capacity)
            resize(recent, budget, capacity);
    }
    if (recent->capacity == 0)
        return;
    if (recent->count < recent->capacity)
        recent->count++;
    else if (++recent->first == recent->capacity)
        recent->first = 0;
    *entry_at(recent, recent->count - 1) = (struct recent_entry){tick_of(time), value};
}

void recent_trim(struct recent *recent, struct recent_budget *budget, double now)
{
    if (recent->count > 0 && age_of(entry_at(recent, recent->count - 1), now) > RECENT_SECONDS)
        recent_release(recent, budget);
}

void recent_release(struct recent *recent, struct recent_budget *budget)
{
    resize(recent, budget, 0);
}

struct moment recent_at(const struct recent *recent, size_t index, double now)
{
    const struct recent_entry *entry = entry_at(recent, index);

    return (struct moment){now - age_of(entry, now), entry->value};
}
