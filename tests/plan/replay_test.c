/* The journal's events alone rebuild the state. */
#include "dispatcher/state/environment.h"
#include "dispatcher/state/experience.h"
#include "plan/audit.h"
#include "plan/chaos.h"

enum { SEEDS = 12 };

static void add(uint64_t *digest, uint64_t value)
{
    *digest = (*digest ^ value) * 0x100000001b3 + (*digest >> 29);
}

#define ADD(digest, ...)                                            \
    do {                                                            \
        const uint64_t values[] = {__VA_ARGS__};                    \
        for (size_t i = 0; i < sizeof values / sizeof *values; i++) \
            add(digest, values[i]);                                 \
    } while (0)

static uint64_t micro(double amount)
{
    return (uint64_t)llround(amount * 1e6);
}

static void add_observation(uint64_t *digest, const struct observation *seen)
{
    ADD(digest, micro(seen->seconds), micro(seen->cpu_seconds), micro(seen->wait_seconds),
        seen->peak_memory, micro(seen->peak_at), seen->size);
}

static void add_experience(uint64_t *digest, const struct experience *experience)
{
    for (size_t i = 0; i < experience->finished_count; i++)
        add_observation(digest, &experience->finished[i]);
}

static void add_job(uint64_t *digest, const struct job *job)
{
    ADD(digest, job->id, job->user->name[0], job->phase, job->input, job->verdict,
        job->predecessors, job->failed_predecessor, micro(job->submitted), micro(job->started),
        micro(job->ended), job->terms.priority, job->terms.begin, job->held_bytes,
        strlen(job_reason(job)), job->environment ? job->environment->variables[0] : 0);
    ARRAY_EACH (task, &job->tasks.table)
        ADD(digest, task->number, task->last_record, task->copies, task->failures, task->deaths,
            task->done, task->blocked && !job_has_ended(job));
    ARRAY_EACH (record, &job->tasks.records)
        ADD(digest, record->attempt, record->node ? record->node->index : 0, record->index,
            micro(record->seconds), record->outcome, record->code, record->kind,
            record->use.peak_memory, micro(record->share));
    for (const struct attempt *attempt = job->attempts; attempt; attempt = attempt->job_next)
        ADD(digest, attempt->id, attempt->index, attempt->node->index, attempt->stage,
            attempt->aborted, attempt->evicted, attempt->variables_size, micro(attempt->start),
            micro(attempt->placement.share), attempt->placement.memory);
    if (job->experience)
        add_experience(digest, job->experience);
}

/* Of all that a restart must not lose. What running tasks hold is among that only if they are not
 * measured: otherwise their next reports bring it back. */
static uint64_t digest_of(const struct state *state, bool measured)
{
    uint64_t digest = 0;

    ADD(&digest, state->jobs.last_id, state->last_attempt);
    ARRAY_EACH (entry, &state->jobs.all.entries)
        if (entry->job)
            add_job(&digest, entry->job);
    NODES_EACH (node, state)
        ADD(&digest, node->info->slots, node->info->instance, node->drained, node->tasks,
            measured ? 0 : node->used_slots, measured ? 0 : node->reserved_memory);
    /* A user with nothing is the same as none, so their order says nothing. */
    USERS_EACH (user, state) {
        uint64_t own = 0;
        ADD(&own, measured ? 0 : user->slots, user->unfinished, user->held_bytes, user->caps.slots,
            user->caps.seconds);
        digest += own * (uint64_t)user->name[0];
    }
    return digest;
}

static uint64_t learning_in(const struct state *state)
{
    uint64_t digest = 0;

    USERS_EACH (user, state) {
        uint64_t own = 0;

        for (const struct profile *each = user->profiles; each; each = each->hh.next)
            add_experience(&own, &each->experience);
        for (const struct precedent *each = user->precedents; each; each = each->hh.next)
            add_observation(&own, &each->observation);
        digest += own * (uint64_t)user->name[0];
    }
    return digest;
}

static double recent_use_in(const struct state *state)
{
    double sum = 0;

    USERS_EACH (user, state)
        sum += user_recent(user) * user->name[0];
    return sum;
}

/* The live state after so many events. */
struct mark {
    size_t events;
    uint64_t digest;
    double now, recent_use;
    bool measured;
    uint64_t learning;
};

typedef ARRAY(struct mark) marks;

static void mark_state(struct site *site)
{
    const struct state *state = site_state(site);
    marks *list = site->context;
    size_t before = list->count > 0 ? list->items[list->count - 1].events : 0, events = before;

    while (simulator_journal(site->simulator, events))
        events++;
    if (events > before)
        require(array_push(list, (struct mark){events, digest_of(state, site->measured), state->now,
                                               recent_use_in(state), site->measured,
                                               learning_in(state)}) == 0);
}

static void assert_is_as_marked(struct state *state, const struct mark *mark)
{
    state_advance(state, mark->now, state->time);
    assert_int_equal(digest_of(state, mark->measured), mark->digest);
    if (!mark->measured)
        assert_near(recent_use_in(state), mark->recent_use);
}

static void apply(struct state *state, const struct site *site, size_t first, size_t end)
{
    for (const Pb__Event *event; first < end && (event = simulator_journal(site->simulator, first));
         first++)
        state_apply(state, event);
}

static struct state *fresh_state(const struct site *site)
{
    struct state *state = state_create(site_state(site)->half_life);

    require(state);
    return state;
}

TEST(every_prefix_of_the_journal_gives_the_state_as_it_was)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        marks list = {0};
        struct site *site = chaos_run((struct chaos){seed, mark_state, &list});
        struct state *replayed = fresh_state(site);
        size_t done = 0;

        assert_true(list.count > 50);
        ARRAY_EACH (mark, &list) {
            for (; done < mark->events; done++) {
                assert_true(state_apply(replayed, simulator_journal(site->simulator, done)));
                audit_counts(replayed);
            }
            assert_is_as_marked(replayed, mark);
            assert_int_equal(learning_in(replayed), mark->learning);
        }
        state_destroy(replayed);
        array_release(&list);
        site_destroy(site);
    }
}

/* As a compaction may leave them: a stretch of the journal, and then the same again. */
TEST(events_that_come_twice_change_nothing)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        marks list = {0};
        struct site *site = chaos_run((struct chaos){seed, mark_state, &list});
        struct state *replayed = fresh_state(site);
        uint64_t dice = seed;

        for (size_t i = 0, done = 0; i < list.count; i += 1 + draw(&dice, 20)) {
            const struct mark *mark = &list.items[i];

            apply(replayed, site, done, mark->events);
            apply(replayed, site, done, mark->events);
            audit_counts(replayed);
            assert_is_as_marked(replayed, mark);
            done = mark->events;
        }
        state_destroy(replayed);
        array_release(&list);
        site_destroy(site);
    }
}

TEST(counts_hold_whichever_events_a_crash_has_lost)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct site *site = chaos_run((struct chaos){.seed = seed});
        struct state *replayed = fresh_state(site);
        uint64_t dice = seed;

        for (size_t i = 0; simulator_journal(site->simulator, i); i++) {
            if (draw(&dice, 10) > 0)
                state_apply(replayed, simulator_journal(site->simulator, i));
            if (i % 8 == 0)
                audit_counts(replayed);
        }
        state_destroy(replayed);
        site_destroy(site);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_prefix_of_the_journal_gives_the_state_as_it_was),
        cmocka_unit_test(events_that_come_twice_change_nothing),
        cmocka_unit_test(counts_hold_whichever_events_a_crash_has_lost),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
