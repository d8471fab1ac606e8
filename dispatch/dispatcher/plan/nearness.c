#include "dispatcher/plan/nearness.h"

#include "control/job/files.h"

/* Asking a node whether it has the folder also sends it the staged files, so few nodes are
 * asked. */
enum { MOST_ASKED = 8, REMEMBERED = 4096 };
static const double ANSWER_SECONDS = 1;

/* Where files were last copied to: a table indexed by the hash of a task's files. */
struct nearness {
    struct arena arena;
    const Pb__JobSpec *spec;
    uint32_t hashed_task;
    uint64_t hash;
    struct copy {
        uint64_t hash;
        const struct node *node;
    } copies[REMEMBERED];
};

static uint64_t hash_inputs(struct nearness *nearness, const struct job *job, uint32_t index)
{
    struct task_facts task = {.number = tasks_at(&job->tasks, index)->number,
                              .arguments = tasks_arguments(&job->tasks, index)};
    struct pack paths = {0};

    if (index != nearness->hashed_task) {
        files_list_inputs(nearness->spec, &task, &paths, NULL);
        nearness->hashed_task = index;
        nearness->hash = hash_bytes(paths.size > 0 ? (const char *)paths.data : "", paths.size);
        pack_release(&paths);
    }
    return nearness->hash;
}

static bool has_copy(const struct job_turns *own, const struct node *node)
{
    if (!own->nearness || own->nearness->spec->io->cleanup)
        return false;

    uint64_t hash = hash_inputs(own->nearness, own->job, own->next_task);
    const struct copy *copy = &own->nearness->copies[hash % REMEMBERED];
    return copy->hash == hash && copy->node == node;
}

bool nearness_accepts(const struct job_turns *own, const struct node *node)
{
    if (own->preference == PREFER_NONE)
        return true;

    const struct tally *tally = tallies_find(&own->job->tallies, node);
    if (own->preference == PREFER_UNASKED)
        return !tally_is_briefed(tally);
    return tally_is_briefed(tally) && tally->ready && (!tally->copies || has_copy(own, node));
}

bool nearness_may_ask(const struct job *job)
{
    return HASH_COUNT(job->tallies.by_node) < MOST_ASKED;
}

bool nearness_awaits_answer(const struct job_turns *own)
{
    if (own->job->state->now > own->asked_at + ANSWER_SECONDS)
        return false;
    TALLIES_EACH (tally, &own->job->tallies)
        if (tally_is_briefed(tally) && !tally->ready && !tally->why_unfit)
            return true;
    return false;
}

void nearness_note_start(struct job_turns *own, uint32_t index, const struct node *node)
{
    struct job *job = own->job;

    if (!(job->terms.flags & JOB_TAKES_FILES) || job->tasks.count == 1)
        return;
    if (!own->nearness && (own->nearness = state_alloc(job->state, sizeof *own->nearness))) {
        own->nearness->hashed_task = TASKS_NONE;
        own->nearness->spec = job_spec(job, &own->nearness->arena);
    }
    if (!own->nearness || !state_check(job->state, own->nearness->spec))
        return;

    uint64_t hash = hash_inputs(own->nearness, job, index);
    own->nearness->copies[hash % REMEMBERED] = (struct copy){hash, node};
}

void nearness_destroy(struct nearness *nearness)
{
    if (nearness)
        arena_release(&nearness->arena);
    free(nearness);
}
