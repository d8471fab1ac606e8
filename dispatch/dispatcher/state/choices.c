#include "dispatcher/state/choices.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/host_list.h"
#include "control/job/spec.h"

int choices_add(struct choices *choices, const char *node, double weight, struct error *error)
{
    struct choice **table = host_is_pattern(node) ? &choices->patterns : &choices->by_name;
    struct choice *choice;

    HASH_FIND_STR(*table, node, choice);
    if (choice)
        return weight == 0 ? 0 : error_set(error, EINVAL, "%s is given two weights", node);
    if (host_is_pattern(node) &&
        (HASH_COUNT(*table) == JOB_MAX_PATTERNS || strlen(node) > HOST_LIST_LONGEST_NAME))
        return error_set(error, E2BIG, "a list of nodes may have %d patterns, of %d bytes each",
                         JOB_MAX_PATTERNS, HOST_LIST_LONGEST_NAME);

    if (!(choice = calloc(1, sizeof *choice + strlen(node) + 1)))
        return error_no_memory(error);
    choice->weight = weight;
    memcpy(choice->node, node, strlen(node) + 1);
    HASH_ADD_STR(*table, node, choice);
    if (!HASH_ADD_FAILED(choice))
        return 0;
    free(choice);
    return error_no_memory(error);
}

static void release_table(struct choice **table)
{
    struct choice *choice = *table;

    HASH_CLEAR(hh, *table);
    for (struct choice *following; choice; choice = following) {
        following = choice->hh.next;
        free(choice);
    }
}

void choices_release(struct choices *choices)
{
    release_table(&choices->by_name);
    release_table(&choices->patterns);
}

bool choices_are_made(const struct choices *choices)
{
    return choices->by_name || choices->patterns;
}

const struct choice *choices_find(const struct choices *choices, const char *node)
{
    const struct choice *choice;

    HASH_FIND_STR(choices->by_name, node, choice);
    if (choice)
        return choice;
    choice = choices->patterns;
    while (choice && !host_matches(choice->node, node))
        choice = choice->hh.next;
    return choice;
}
