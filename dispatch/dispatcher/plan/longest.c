#include "dispatcher/plan/longest.h"

#include <math.h>

#include "dispatcher/plan/fit.h"

/* A node with this fraction of the best speed is treated as equally fast. */
static const double NEARLY_AS_FAST = 0.8;
static const double SURVEY_SECONDS = 0.25;

struct entry {
    float work; /* seconds, or bytes if no task's seconds are known */
    uint32_t index;
    uint32_t skip_to; /* all entries from this one up to that are taken */
};

struct longest_first {
    ARRAY(struct entry) entries; /* the longest first */
    uint32_t listed;             /* tasks that were looked at */
    uint32_t last_offer;         /* an entry */
    double work_left;

    double surveyed_at, best_pace, total_pace; /* of the job's nodes */
};

void longest_destroy(struct longest_first *list)
{
    if (list)
        array_release(&list->entries);
    free(list);
}

bool longest_sorts(const struct job_turns *own)
{
    return own->longest_first && own->longest_first->entries.items;
}

static bool is_fresh(const struct job *job, uint32_t index)
{
    const struct task *task = tasks_at(&job->tasks, index);

    return !task->blocked && task->copies == 0 && task->last_record == TASKS_NONE;
}

/* ---- Making the list ---- */

static int by_work(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;

    if (a->work != b->work)
        return a->work > b->work ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

/* Sets the work of the tasks that have run before. Returns their seconds per byte of input, or
 * 1. */
static double judge_by_precedent(const struct job *job, struct longest_first *list)
{
    double seconds = 0, bytes = 0;

    ARRAY_EACH (entry, &list->entries) {
        const struct observation *last = precedent_of(job, entry->index);
        double size = tasks_at(&job->tasks, entry->index)->size;

        entry->work = last ? (float)demand_seconds(cpu_use_of(last)) : 0;
        if (last && last->size > 0 && size > 0)
            entry->work *= (float)(size / last->size);
        seconds += entry->work;
        bytes += last ? size : 0;
    }
    return seconds == 0 ? 1 : bytes > 0 ? seconds / bytes : 0;
}

/* A task of which nothing is known counts as an average one. Returns false if all are such. */
static bool judge(const struct job *job, struct longest_first *list)
{
    double seconds_a_byte = judge_by_precedent(job, list), known = 0, sum = 0;

    ARRAY_EACH (entry, &list->entries) {
        if (entry->work == 0)
            entry->work = (float)(tasks_at(&job->tasks, entry->index)->size * seconds_a_byte);
        known += entry->work > 0;
        sum += entry->work;
    }
    ARRAY_EACH (entry, &list->entries)
        if (entry->work == 0 && known > 0)
            entry->work = (float)(sum / known);
    list->work_left = known > 0 ? sum / known * (double)list->entries.count : 0;
    return known > 0;
}

static void relist(const struct job *job, struct longest_first *list)
{
    size_t kept = 0;

    ARRAY_EACH (entry, &list->entries)
        if (is_fresh(job, entry->index))
            list->entries.items[kept++] = *entry;
    list->entries.count = kept;
    for (; list->listed < job->tasks.count; list->listed++)
        if (is_fresh(job, list->listed))
            state_check(job->state,
                        array_push(&list->entries, (struct entry){.index = list->listed}) == 0);

    if (!judge(job, list))
        array_release(&list->entries);
    array_sort(&list->entries, by_work);
    for (uint32_t i = 0; i < list->entries.count; i++)
        list->entries.items[i].skip_to = i;
}

/* ---- Choosing ---- */

/* The first entry from `start` on whose task still waits; or the count of entries. */
static uint32_t first_fresh(const struct job *job, struct longest_first *list, uint32_t start)
{
    struct entry *entries = list->entries.items;
    uint32_t found = start;

    while (found < list->entries.count &&
           (entries[found].skip_to > found || !is_fresh(job, entries[found].index)))
        found = entries[found].skip_to > found ? entries[found].skip_to : found + 1;
    if (found > list->entries.count)
        found = (uint32_t)list->entries.count;
    for (uint32_t at = start, following; at < found; at = following) {
        following = entries[at].skip_to > at ? entries[at].skip_to : at + 1;
        entries[at].skip_to = found;
    }
    return found;
}

static uint32_t offer(struct longest_first *list, uint32_t entry)
{
    list->last_offer = entry;
    return entry < list->entries.count ? list->entries.items[entry].index : TASKS_NONE;
}

uint32_t longest_next(struct job_turns *own)
{
    const struct job *job = own->job;

    if (!job_is_auto(job) || job->tasks.count == 1 ||
        (!own->longest_first &&
         !(own->longest_first = state_alloc(job->state, sizeof *own->longest_first))))
        return TASKS_NONE;

    /* While tasks keep arriving, sort again only when the list has grown by a quarter. */
    struct longest_first *list = own->longest_first;
    size_t unlisted = job->tasks.count - list->listed;
    if (unlisted > 0 && (job->input != INPUT_OPEN || 4 * unlisted >= list->entries.count))
        relist(job, list);
    return offer(list, first_fresh(job, list, 0));
}

uint32_t longest_last(struct job_turns *own)
{
    struct longest_first *list = own->longest_first;

    while (!is_fresh(own->job, list->entries.items[list->entries.count - 1].index))
        list->entries.count--;
    return offer(list, (uint32_t)list->entries.count - 1);
}

static double pace_of(const struct node *node)
{
    struct policy_node view = plan_view_of(node);

    return weight_live(&view) / view.slots;
}

static void survey(const struct job *job, struct longest_first *list)
{
    list->surveyed_at = job->state->now;
    list->best_pace = list->total_pace = 0;
    NODES_EACH (node, job->state) {
        unsigned tasks = fit_count(job, node, FIT_ONCE_CLEAR, NULL);

        if (tasks == 0)
            continue;
        list->best_pace = fmax(list->best_pace, pace_of(node));
        list->total_pace += pace_of(node) * fmin(tasks, node->info->slots);
    }
}

static uint32_t first_within(const struct longest_first *list, double work)
{
    uint32_t low = 0, high = (uint32_t)list->entries.count;

    while (low < high) {
        uint32_t middle = low + (high - low) / 2;

        if (list->entries.items[middle].work > work)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint32_t longest_for_node(struct job_turns *own, const struct node *node)
{
    const struct job *job = own->job;
    struct longest_first *list = own->longest_first;
    uint32_t first = first_fresh(job, list, 0);

    if (list->total_pace == 0 || job->state->now > list->surveyed_at + SURVEY_SECONDS)
        survey(job, list);
    if (first == list->entries.count || pace_of(node) >= NEARLY_AS_FAST * list->best_pace)
        return offer(list, first);

    double until_end =
        fmax(list->work_left / list->total_pace, list->entries.items[first].work / list->best_pace);
    uint32_t found = first_fresh(job, list, first_within(list, until_end * pace_of(node)));
    if (found < list->entries.count)
        return offer(list, found);

    /* Even the shortest task would delay the job, but the policy chose this node all the same. */
    return longest_last(own);
}

void longest_note_start(struct job_turns *own, uint32_t index)
{
    struct longest_first *list = own->longest_first;

    if (list && list->last_offer < list->entries.count &&
        list->entries.items[list->last_offer].index == index)
        list->work_left -= list->entries.items[list->last_offer].work;
}
