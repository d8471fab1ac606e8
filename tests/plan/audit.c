#include "plan/audit.h"

#include <math.h>

#include "dispatcher/plan/memory.h"
#include "dispatcher/state/environment.h"
#include "unit.h"

/* cmocka's own checks are calls, which millions of these cannot afford. */
#define same(kept, recounted)                                                               \
    do {                                                                                    \
        if ((double)(kept) != (double)(recounted))                                          \
            fail_msg("%s is %.17g, not %.17g", #kept, (double)(kept), (double)(recounted)); \
    } while (0)

#define JOBS_EACH(item, index)                                           \
    for (size_t cursor = job_index_seek(index, UINT64_MAX); cursor > 0;) \
        for (const struct job *(item); ((item) = job_index_previous(index, &cursor));)

struct held {
    double slots, runnable;
    uint64_t memory, requested_memory, resources, suspects, tasks, resized;
};

static struct held held_on(const struct node *node)
{
    struct held held = {0};

    for (const struct attempt *attempt = node->attempts; attempt; attempt = attempt->next) {
        require(attempt->node == node && attempts_find(node->state, attempt->id) == attempt);
        if (!attempt_holds_room(attempt))
            continue;
        held.suspects += attempt->suspect;
        if (attempt->slots == 0)
            continue;
        require(attempt->share > 0 && attempt->share == share_of(attempt->share));
        require(attempt->job->needs->packs || attempt->job->needs->exclusive ||
                attempt->share == attempt->slots);
        require(!attempt->job->terms.memory || job_is_modified(attempt->job) ||
                attempt->memory == attempt->job->terms.memory);
        held.slots += attempt->share;
        held.runnable += (double)attempt->plan.cpu + attempt->plan.wait;
        held.memory += attempt->memory;
        held.requested_memory += attempt->job->terms.memory;
        held.tasks++;
        held.resized += attempt->share != attempt->slots;
        ARRAY_EACH (need, &attempt->job->needs->resources)
            held.resources += need->count;
    }
    return held;
}

static uint64_t resources_in_use(const struct node *node)
{
    uint64_t used = 0;

    for (size_t i = 0; i < node->resources.count; i++)
        used += node->resources.all[i].used;
    return used;
}

static void audit_resources(const struct node *node)
{
    struct resources recounted;

    require(resources_parse(&recounted, node->info->resources, node->info->n_resources, NULL) == 0);
    for (const struct attempt *attempt = node->attempts; attempt; attempt = attempt->next)
        if (attempt_holds_room(attempt))
            resources_mark(&recounted, attempt_variables(attempt), true);
    for (size_t i = 0; i < recounted.count; i++) {
        same(node->resources.all[i].used, recounted.all[i].used);
        require(node->resources.all[i].taken[0] == recounted.all[i].taken[0]);
    }
}

static size_t moving_to(const struct node *node)
{
    size_t count = 0;

    for (const struct attempt *attempt = node->state->attempts; attempt; attempt = attempt->hh.next)
        count += attempt->plan.moving_to == node;
    return count;
}

static void audit_nodes(const struct state *state)
{
    size_t slots = 0, with_room = 0, listed_as_free = 0, missing = 0, resized = 0;
    double free_slots = 0;
    uint64_t memory = 0;

    NODES_EACH (node, state) {
        struct held held = held_on(node);
        uint64_t own = node_takes_work(node) ? node->info->slots : 0;

        same(node->used_slots, held.slots);
        same(node->reserved_memory, held.memory);
        audit_resources(node);
        same(node->suspects, held.suspects);
        same(node->free_slots, own > held.slots ? own - held.slots : 0);
        same(node->tasks, held.tasks);
        same(node->resized_tasks, held.resized);
        require(!node->plan || fabs(node->plan->runnable - held.runnable) < 1e-6);
        require(!node->plan || node->plan->incoming == 0 ||
                node->plan->incoming == moving_to(node));
        resized += held.resized;
        memory += own > 0 ? node_usable_memory(node) : 0;
        slots += own;
        free_slots += node->free_slots;
        with_room += node->free_slots > 0;
        missing += node->presence == NODE_MISSING;
    }
    FREE_NODES_EACH (node, state) {
        require(node->free_slots > 0);
        listed_as_free++;
    }
    same(state->nodes.slots, slots);
    same(state->nodes.free_slots, free_slots);
    same(state->nodes.free_count, with_room);
    same(listed_as_free, with_room);
    same(state->nodes.resized_tasks, resized);
    same(state->nodes.memory, memory);
    same(state->nodes.missing, missing);
}

static void audit_tasks(const struct job *job)
{
    const struct tasks *tasks = &job->tasks;
    uint32_t running = 0, succeeded = 0, failed = 0, copies = 0, attempts = 0;

    ARRAY_EACH (task, &tasks->table) {
        bool success = task->done && record_has_succeeded(tasks_record(tasks, task->last_record));

        running += !task->done && task->copies > 0;
        succeeded += success;
        failed += task->done && !success;
        copies += task->copies;
    }
    for (const struct attempt *attempt = job->attempts; attempt; attempt = attempt->job_next)
        attempts++;
    same(tasks->running, running);
    same(tasks->succeeded, succeeded);
    same(tasks->failed, failed);
    same(copies, attempts);
}

static void audit_experience(const struct state *state, const struct experience *experience)
{
    size_t attempts = 0;

    for (const struct attempt *attempt = state->attempts; attempt; attempt = attempt->hh.next)
        attempts += attempt->experience == experience;
    same(experience->attempts, attempts);
    require(experience->finished_count <= EXPERIENCE_FINISHED);
    require(experience->running_count <= EXPERIENCE_RUNNING);
    for (size_t i = 0; i < experience->running_count; i++) {
        const struct attempt *attempt = attempts_find(state, experience->running[i].attempt);

        require(attempt && attempt->experience == experience);
    }
}

/* Returns the slots that count against its user. */
static double audit_attempts(const struct job *job)
{
    size_t ahead = 0, unaborted = 0, holding = 0, tallied = 0, healthy = 0;
    double slots = 0, counted = 0;

    for (const struct attempt *attempt = job->attempts; attempt; attempt = attempt->job_next) {
        double own = attempt_holds_room(attempt) ? attempt->share : 0;

        require((attempt->experience != NULL) == (own > 0));
        slots += own;
        counted += attempt->stage == ATTEMPT_SENT_AHEAD ? 0 : own;
        ahead += attempt->stage == ATTEMPT_SENT_AHEAD;
        unaborted += !attempt->aborted;
        holding += attempt_holds_room(attempt);
    }
    TALLIES_EACH (tally, &job->tallies) {
        tallied += tally->running;
        healthy += tally->streak < TALLY_BAD_STREAK ? tally->running + tally->succeeded : 0;
    }
    same(job->slots, slots);
    same(job->sent_ahead, ahead);
    same(job->unaborted, unaborted);
    same(tallied, holding);
    same(job->tallies.healthy, healthy);
    if (job->experience && job->attempts)
        audit_experience(job->state, job->experience);
    return counted;
}

static void audit_user(const struct user *user)
{
    size_t jobs = 0, unfinished = 0, running = 0, execs = 0;
    double slots = 0;
    uint64_t held_bytes = 0, output = 0;

    JOBS_EACH(job, &user->jobs)
    {
        require(job->user == user && jobs_find(user->state, job->id) == job);
        jobs++;
        held_bytes += job->held_bytes;
        output += job->output;
        if (job_has_ended(job)) {
            require(!job->attempts && job->held_bytes == 0);
            continue;
        }
        require(job->held_bytes >= sizeof *job + job->tasks.count * sizeof(struct task));
        unfinished++;
        running += job->started > 0;
        execs += job->terms.kind == JOB_EVERYWHERE;
        audit_tasks(job);
        slots += audit_attempts(job);
    }
    for (const struct profile *profile = user->profiles; profile; profile = profile->hh.next)
        audit_experience(user->state, &profile->experience);
    same(user->jobs.count, jobs);
    same(user->unfinished, unfinished);
    same(user->running, running);
    same(user->execs, execs);
    same(user->slots, slots);
    same(user->held_bytes, held_bytes);
    same(user->output, output);
}

static void audit_indices(const struct state *state)
{
    const struct jobs *jobs = &state->jobs;
    size_t all = 0, running = 0, ended = 0, busy = 0, with_environment = 0;
    size_t of_users = 0, of_needs = 0, of_environments = 0, listed_as_busy = 0, bytes = 0;

    JOBS_EACH(job, &jobs->all)
    {
        bool runs = job->started > 0 && !job_has_ended(job);

        require(!runs || job_index_find(&jobs->running, job->id) == job);
        require(!job_has_ended(job) || job_index_find(&jobs->ended, job->id) == job);
        all++;
        running += runs;
        ended += job_has_ended(job);
        busy += job->attempts != NULL;
        with_environment += job->environment != NULL;
    }
    USERS_EACH (user, state)
        of_users += user->jobs.count;
    for (const struct needs *needs = state->needs; needs; needs = needs->hh.next)
        of_needs += needs->jobs;
    for (const struct environment *each = state->environments; each; each = each->hh.next) {
        of_environments += each->jobs;
        bytes += each->size;
    }
    for (const struct job *job = jobs->busy; job; job = job->next)
        listed_as_busy++;
    same(jobs->all.count, all);
    same(jobs->running.count, running);
    same(jobs->ended.count, ended);
    same(jobs->by_token.count, all);
    same(listed_as_busy, busy);
    same(of_users, all);
    same(of_needs, all);
    same(of_environments, with_environment);
    same(state->environment_bytes, bytes);
}

void audit_counts(const struct state *state)
{
    require(!state->out_of_memory);
    audit_nodes(state);
    audit_indices(state);
    USERS_EACH (user, state)
        audit_user(user);
}

void audit_assignment(const struct attempt *attempt)
{
    const struct node *node = attempt->node;
    const struct job *job = attempt->job;
    struct held held = held_on(node);

    require(node_takes_work(node));
    require(job->predecessors == 0 && !job->failed_predecessor && !job_is_stopped(job));
    require(!job_is_held_back(job));
    require(needs_choose(job->needs, node->name));
    if (attempt->slots == 0)
        return;
    /* Measured shares may overlap by a sliver. Running tasks may have outgrown their estimates. */
    require(held.slots <= node->info->slots + (job->needs->packs ? 0.5 : 0) ||
            attempt->stage == ATTEMPT_SENT_AHEAD);
    for (const struct attempt *other = node->attempts; other; other = other->next)
        if (other->slots > 0 && attempt_holds_room(other) && other->job != job)
            require(!job->needs->exclusive && !other->job->needs->exclusive);
    require(held.requested_memory <= node->info->memory);
    require(attempt->memory == 0 || held.memory <= node_usable_memory(node));
    require(held.resources == resources_in_use(node)); /* so no index is given out twice */
    require(job->user->slots <= user_caps(job->state, job->user).slots);
    require(job->terms.most_running == 0 || job->tasks.running <= job->terms.most_running);
}
