#include "dispatcher/store/compaction.h"

#include "dispatcher/state/environment.h"
#include "dispatcher/state/experience.h"
#include "dispatcher/state/node_pool.h"
#include "dispatcher/state/token.h"
#include "dispatcher/store/records.h"

enum { COPY_BATCH_SIZE = 8 << 20, PRECEDENTS_PER_EVENT = 256 };

static void add_about(struct pack *facts, const struct state *state, uint64_t job,
                      const struct node *node, const void *message)
{
    Pb__Event event = {MESSAGE(event), .time = state->time, .clock = state->now, .job = job,
                       .node = node ? node->name : NULL};

    message_enclose(&event, message);
    records_add(facts, &event);
}

static void add_fact(struct pack *facts, const struct state *state, const struct node *node,
                     const void *message)
{
    add_about(facts, state, 0, node, message);
}

static void add_tokens(struct pack *facts, const struct state *state)
{
    struct arena arena = {0};

    for (const struct token *token = state->tokens; token; token = token->next) {
        Pb__Token fact = {MESSAGE(token), .id = token->id, .expires = token->expires,
                          .most = token->most};

        fact.names = message_split_strings(string_list_of(&token->names), &fact.n_names, &arena);
        facts->failed |= !fact.names;
        if (fact.names)
            add_fact(facts, state, NULL, &fact);
    }
    arena_release(&arena);
}

static void add_node_facts(struct pack *facts, const struct node *node)
{
    const struct state *state = node->state;

    if (node->listed && node->presence != NODE_LEFT)
        add_fact(facts, state, node,
                 &(Pb__NodeJoined){MESSAGE(node_joined), .info = (Pb__NodeInfo *)node->info});
    if (node->drained)
        add_fact(facts, state, node,
                 &(Pb__Drained){MESSAGE(drained), .drained = true, .why = node->why_drained});
    if (node->revoked)
        add_fact(facts, state, node, &(Pb__Revoked){MESSAGE(revoked), .revoked = true});
}

static void add_caps(struct pack *facts, const struct state *state, const char *user,
                     struct caps caps)
{
    if (caps_are_set(caps))
        add_fact(facts, state, NULL,
                 &(Pb__Caps){MESSAGE(caps), .user = user, .slots = caps.slots, .jobs = caps.jobs,
                             .output = caps.output, .seconds = caps.seconds});
}

static void add_profiles(struct pack *facts, const struct user *user)
{
    Pb__Observation messages[EXPERIENCE_FINISHED], *pointers[EXPERIENCE_FINISHED];

    for (const struct profile *profile = user->profiles; profile; profile = profile->hh.next) {
        const struct experience *experience = &profile->experience;

        for (uint32_t i = 0; i < experience->finished_count; i++) {
            messages[i] = observation_message(&experience->finished[i], 0);
            pointers[i] = &messages[i];
        }
        if (experience->finished_count > 0)
            add_fact(facts, user->state, NULL,
                     &(Pb__Profile){MESSAGE(profile), .user = user->name, .name = profile->name,
                                    .n_observations = experience->finished_count,
                                    .observations = pointers});
    }
}

static void add_precedents(struct pack *facts, const struct user *user)
{
    Pb__Observation messages[PRECEDENTS_PER_EVENT], *pointers[PRECEDENTS_PER_EVENT];

    for (const struct precedent *precedent = user->precedents; precedent;) {
        size_t count = 0;

        for (; precedent && count < PRECEDENTS_PER_EVENT; precedent = precedent->hh.next, count++) {
            messages[count] = observation_message(&precedent->observation, precedent->identity);
            pointers[count] = &messages[count];
        }
        add_fact(facts, user->state, NULL,
                 &(Pb__Precedents){MESSAGE(precedents), .user = user->name, .n_observations = count,
                                   .observations = pointers});
    }
}

static void add_facts(struct pack *facts, const struct state *state)
{
    add_fact(facts, state, NULL,
             &(Pb__Counters){MESSAGE(counters), .last_job = state->jobs.last_id,
                             .last_attempt = state->last_attempt});
    NODES_EACH (node, state)
        add_node_facts(facts, node);
    NODE_POOLS_EACH (pool, state)
        add_fact(facts, state, NULL, pool->spec);
    for (const struct job *job = state->jobs.busy; job; job = job->next)
        if (job->coordinated)
            add_about(facts, state, job->id, NULL, job->coordinated);
    add_tokens(facts, state);
    add_caps(facts, state, NULL, state->default_caps);
    USERS_EACH (user, state) {
        add_caps(facts, state, user->name, user->caps);
        add_profiles(facts, user);
        add_precedents(facts, user);
        if (user_recent(user) > 0)
            add_fact(facts, state, NULL,
                     &(Pb__RecentUse){MESSAGE(recent_use), .user = user->name,
                                      .slots = user_recent(user)});
    }
}

void compaction_plan(struct compaction *compaction, const struct state *state)
{
    if (array_reserve(&compaction->jobs, state->jobs.all.count) < 0 ||
        array_reserve(&compaction->environments, HASH_COUNT(state->environments)) < 0)
        return;
    ARRAY_EACH (entry, &state->jobs.all.entries)
        if (entry->job)
            compaction->jobs.items[compaction->jobs.count++] = entry->id;
    for (const struct environment *each = state->environments; each; each = each->hh.next)
        compaction->environments.items[compaction->environments.count++] = each->id;
    add_facts(&compaction->facts, state);
    compaction->planned = !compaction->facts.failed;
}

static int compare_ids(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

    return (a > b) - (a < b);
}

static bool has_id(const id_list *sorted, uint64_t id)
{
    return sorted->count > 0 && bsearch(&id, sorted->items, sorted->count, sizeof id, compare_ids);
}

struct copy {
    const struct compaction *compaction;
    struct journal *journal;
    struct pack batch;
};

static int copy_if_kept(void *context, const Pb__Event *event, size_t size UNUSED,
                        struct error *error)
{
    struct copy *copy = context;

    if (event->kind_case == PB__EVENT__KIND_ENVIRONMENT
            ? has_id(&copy->compaction->environments, event->environment->id)
            : event->kind_case != PB__EVENT__KIND_COORDINATED &&
                  has_id(&copy->compaction->jobs, event->job))
        records_add(&copy->batch, event);
    if (copy->batch.size < COPY_BATCH_SIZE)
        return 0;

    int status = records_append(copy->journal, &copy->batch, error);
    pack_reset(&copy->batch);
    return status;
}

int compaction_run(struct compaction *compaction, struct journal *journal, struct error *error)
{
    struct copy copy = {compaction, journal, {0}};
    uint64_t first_new = journal_rotate(journal);

    array_sort(&compaction->environments, compare_ids);
    bool failed = records_replay(journal, first_new, copy_if_kept, &copy, NULL, error) < 0;
    pack_raw(&copy.batch, compaction->facts.data, compaction->facts.size);
    failed = failed || records_append(journal, &copy.batch, error) < 0 ||
             journal_drop_before(journal, first_new, error) < 0;
    pack_release(&copy.batch);
    return failed ? -1 : 0;
}

void compaction_release(struct compaction *compaction)
{
    array_release(&compaction->jobs);
    array_release(&compaction->environments);
    pack_release(&compaction->facts);
}
