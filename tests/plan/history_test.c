/* An ended job tells one story: in the state, from the journal, and from the history. */
#include <unistd.h>

#include "base/json.h"
#include "dispatcher/clients/query.h"
#include "dispatcher/plan/why.h"
#include "plan/chaos.h"

enum { SEEDS = 5 };

static void add_json(struct pack *story, json_t *value)
{
    char *text = json_dumps(value, 0);

    require(text);
    pack_format(story, "%s", text);
    free(text);
    json_decref(value);
}

static struct pack story_of(const struct job *job)
{
    struct pack story = {0};

    require(job);
    TALLIES_EACH (tally, &job->tallies) {
        const struct tally *next = tally->hh.next;

        assert_true(!next || strverscmp(tally->node->name, next->node->name) < 0);
    }
    why_job(NULL, job, &story);
    for (uint32_t index = 0; index < job->tasks.count; index++)
        why_task(NULL, job, index, &story);
    ARRAY_EACH (record, &job->tasks.records) {
        struct attempt_row row = row_of_record(job, record);

        add_json(&story, describe_attempt(&row, &(size_t){1}));
    }
    add_json(&story, describe_advice(job));
    add_json(&story, describe_shares(job));
    add_json(&story, describe_spreads(job));
    pack_format(&story, "%s of %s: %.17g %.17g %.17g, limit %g, after %d", job->name,
                job->user->name, job->submitted, job->started, job->ended, job_time_limit(job),
                (int)job->failed_predecessor);
    require(!story.failed);
    return story;
}

static void assert_tells(const struct state *state, uint64_t id, const struct pack *expected)
{
    struct pack story = story_of(jobs_find(state, id));
    const char *line = (const char *)story.data;

    STRING_LIST_EACH (expected_line, string_list_of(expected)) {
        assert_string_equal(line, expected_line);
        line += strlen(line) + 1;
    }
    pack_release(&story);
}

static void assert_history_tells(struct sql *sql, const struct job *job, const struct pack *story)
{
    struct state *recalled = state_create(MINUTE);

    require(recalled);
    history_add(sql, job, false, 1);
    history_load(sql, job->id, recalled);
    assert_false(sql->failed);
    assert_tells(recalled, job->id, story);
    state_destroy(recalled);
}

static void assert_each_job_tells_one_story(struct site *site)
{
    char path[] = "/tmp/vagus-history-XXXXXX";
    struct state *replayed = state_create(MINUTE);
    struct sql sql = {0};

    require(replayed && close(mkstemp(path)) == 0);
    for (size_t i = 0; simulator_journal(site->simulator, i); i++)
        state_apply(replayed, simulator_journal(site->simulator, i));
    history_open(&sql, path);
    sql_script(&sql, "BEGIN");
    ARRAY_EACH (entry, &site_state(site)->jobs.all.entries) {
        struct pack story = story_of(entry->job);

        assert_tells(replayed, entry->job->id, &story);
        assert_history_tells(&sql, entry->job, &story);
        pack_release(&story);
    }
    sql_close(&sql);
    unlink(path);
    state_destroy(replayed);
    site_destroy(site);
}

TEST(whatever_has_happened_to_it)
{
    /* With an odd seed, ended jobs stay in the state. */
    for (uint64_t seed = 1; seed <= SEEDS; seed += 2)
        assert_each_job_tells_one_story(chaos_run((struct chaos){.seed = seed}));
}

TEST(and_when_it_is_so_large_that_two_threads_load_it)
{
    struct site *site = site_create_measured(3, 4);

    site->unaudited = true;
    SUBMIT(site, "ann", 4500, 0.05, .spread = 0.5, .fails_on = 1, .spec.retries = 2);
    site_finish(site);
    assert_each_job_tells_one_story(site);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whatever_has_happened_to_it),
        cmocka_unit_test(and_when_it_is_so_large_that_two_threads_load_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
