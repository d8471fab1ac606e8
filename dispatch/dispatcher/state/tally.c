#include "dispatcher/state/tally.h"

#include <string.h>

#include "dispatcher/state/node.h"
#include "dispatcher/state/tasks.h"

struct tally *tallies_find(const struct tallies *tallies, const struct node *node)
{
    struct tally *tally;

    HASH_FIND_PTR(tallies->by_node, &node, tally);
    return tally;
}

struct tally *tallies_find_or_add(struct tallies *tallies, struct node *node)
{
    struct tally *tally = tallies_find(tallies, node);

    if (tally || !(tally = state_alloc(node->state, sizeof *tally)))
        return tally;
    *tally = (struct tally){.node = node, .slots = node->info->slots};
    HASH_ADD_PTR(tallies->by_node, node, tally);
    if (state_check(node->state, !HASH_ADD_FAILED(tally)))
        return tally;
    free(tally);
    return NULL;
}

static int by_name(const struct tally *a, const struct tally *b)
{
    return strverscmp(a->node->name, b->node->name);
}

void tallies_sort(struct tallies *tallies)
{
    HASH_SORT(tallies->by_node, by_name);
}

void tallies_release(struct tallies *tallies)
{
    struct tally *tally = tallies->by_node;

    HASH_CLEAR(hh, tallies->by_node);
    for (struct tally *following; tally; tally = following) {
        following = tally->hh.next;
        array_release(&tally->samples);
        free(tally->why_unfit);
        free(tally);
    }
}

bool tally_is_briefed(const struct tally *tally)
{
    return tally && node_is_connected(tally->node) && tally->briefed == tally->node->connection;
}

const char *tally_why_unfit(const struct tally *tally)
{
    return tally && (!tally->unfit_for_now || tally_is_briefed(tally)) ? tally->why_unfit : NULL;
}

bool tally_was_loaded(const struct tally *tally)
{
    ARRAY_EACH (sample, &tally->samples)
        if (sample->foreign >= 1)
            return true;
    return false;
}

static uint32_t healthy_part(const struct tally *tally)
{
    return tally->streak < TALLY_BAD_STREAK ? tally->running + tally->succeeded : 0;
}

void tally_add_running(struct tallies *tallies, struct tally *tally, int count)
{
    tallies->healthy -= healthy_part(tally);
    tally->running += count;
    tallies->healthy += healthy_part(tally);
}

/* The others are the user's doing, or the head's, or have rules of their own. */
static bool may_be_fault_of_node(enum task_outcome outcome)
{
    return outcome <= TASK_NOT_STARTED;
}

void tally_add_end(struct tallies *tallies, struct tally *tally, const Pb__Record *record)
{
    const struct node *node = tally->node;

    tallies->healthy -= healthy_part(tally);
    tally->seconds += (float)record->seconds; /* as the ledger keeps it */
    if (task_succeeded(record->outcome, record->code)) {
        tally->succeeded++;
        tallies->sporadic += tally->streak;
        tally->streak = 0;
    } else if (record->outcome != TASK_CANCELLED && record->outcome < TASK_GAVE_WAY) {
        tally->failed++;
    }
    if (!task_succeeded(record->outcome, record->code) && may_be_fault_of_node(record->outcome)) {
        if (tally->last_failure < node->forgiven)
            tally->streak = 0;
        if (tally->streak++ == 0)
            tally->streak_began = node->state->now;
        tally->last_failure = node->state->now;
    }
    tallies->healthy += healthy_part(tally);
}

void tally_add_task(struct tally *tally, const struct record *record)
{
    if (!record_ran_through(record))
        return;
    tally->tasks++;
    tally->failed_tasks += record_shown_end(record).state == STATE_FAILED;
    tally->task_seconds += record->seconds;
}
