/* What holds of the plan in any run. Every run also makes audit.h's checks, and ends every job. */
#include "dispatcher/plan/claim.h"
#include "dispatcher/plan/fit.h"
#include "dispatcher/plan/gang.h"
#include "dispatcher/plan/order.h"
#include "dispatcher/plan/queue.h"
#include "plan/chaos.h"

enum { SEEDS = 24, MOST_JOBS = 64 };

TEST(every_job_ends_and_leaves_nothing_behind)
{
    size_t verdicts[JOB_UNRUNNABLE + 1] = {0}, gave_way = 0, moved = 0;

    for (uint64_t seed = 1; seed <= SEEDS; seed++) {
        struct site *site = chaos_run((struct chaos){.seed = seed});
        const struct plan *plan = simulator_plan(site->simulator);

        for (uint64_t job = 1; job <= site->requests.count; job++) {
            const struct job_history *history = site_history(site, job);
            const struct request *request = &site->requests.items[job - 1];

            verdicts[history->verdict]++;
            if (history->verdict == JOB_DONE && request->spec.kind != JOB_EVERYWHERE)
                assert_int_equal(history->succeeded, request->tasks);
        }
        assert_null(site_state(site)->attempts);
        assert_true(!plan->queues && !plan->users && !plan->claims && !plan->speculating);
        gave_way += site->outcomes[TASK_GAVE_WAY];
        moved += site->outcomes[TASK_MOVED];
        site_destroy(site);
    }
    assert_true(gave_way > 0 && moved > 0);
    assert_int_equal(verdicts[JOB_WAITING] + verdicts[JOB_RUNNING], 0);
    for (enum job_state verdict = JOB_DONE; verdict <= JOB_UNRUNNABLE; verdict++)
        assert_true(verdicts[verdict] > 0);
}

/* ---- Idle slots ---- */

static bool is_held_by_cap(const struct job *job)
{
    const struct user *user = job->user;
    uint64_t cap = user_caps(job->state, user).slots;

    /* Behind one of theirs that the cap holds back, the others wait too. */
    ARRAY_EACH (entry, &user->jobs.entries)
        if (entry->job && !job_is_stopped(entry->job) && job_waiting(entry->job) > 0 &&
            user->slots + fit_slots_at_once(entry->job) > cap)
            return true;
    return false;
}

/* The other policies leave slots idle by design, and a retry keeps off the node that failed it. */
static bool could_start(const struct job *job)
{
    const struct tasks *tasks = &job->tasks;
    bool has_fresh_task = false;

    ARRAY_EACH (task, &tasks->table)
        has_fresh_task |= !task->blocked && task->copies == 0 && task->last_record == TASKS_NONE;
    if (job->phase == PHASE_BLOCKED || job_is_stopped(job) || job_is_recovering(job) ||
        job->state->time < job->terms.begin + CHAOS_SWEEP_SECONDS * (job->terms.begin > 0) ||
        !has_fresh_task || is_held_by_cap(job) ||
        (job->terms.most_running > 0 && tasks->running >= job->terms.most_running))
        return false;
    if (job->terms.kind == JOB_GANG)
        return gang_room(job, FIT_NOW).together >= tasks->count;
    return (strcmp(job->needs->policy, "pull") == 0 ||
            (strcmp(job->needs->policy, "adaptive") == 0 && !job->attempts)) &&
           fit_any_node(job, FIT_NOW, NULL);
}

static void check_idling(struct site *site)
{
    const struct state *state = site_state(site);
    double *able_since = site->context;

    for (uint64_t id = 1; id <= site->requests.count; id++) {
        const struct job *job = jobs_find(state, id);

        if (!job || !could_start(job))
            able_since[id] = NAN;
        else if (isnan(able_since[id]) || able_since[id] == 0)
            able_since[id] = state->now;
        else if (state->now > able_since[id] + CHAOS_SWEEP_SECONDS)
            fail_msg("job %d could have started since %g", (int)id, able_since[id]);
    }
}

TEST(no_slot_idles_for_over_a_sweep_while_a_task_could_take_it)
{
    for (uint64_t seed = 101; seed <= 100 + SEEDS; seed++) {
        double able_since[MOST_JOBS] = {0};

        site_destroy(chaos_run((struct chaos){seed, check_idling, able_since}));
    }
}

/* ---- Claims ---- */

/* Returns how many jobs precede the claimant and have room on the node. */
static size_t check_not_bound(const struct node *node, const struct job *claimant)
{
    size_t count = 0;

    ARRAY_EACH (entry, &node->state->jobs.all.entries) {
        const struct job *job = entry->job;

        if (!job || job == claimant || !job->plan || !job->plan->queue ||
            !order_precedes(job, claimant) || fit_count(job, node, FIT_ONCE_CLEAR, NULL) == 0)
            continue;

        struct room room = room_on(node, job->needs, FIT_NOW);
        unsigned unclaimed = room_count(&room, job->needs, fit_amount(job, node));
        struct error why;
        unsigned fitting = fit_count(job, node, FIT_NOW, &why);

        /* It may be held back for other reasons. */
        assert_true(fitting > 0 ? fitting == unclaimed : !strstr(why.text, "being cleared"));
        count += fitting > 0;
    }
    return count;
}

static void check_claims(struct site *site)
{
    size_t *preceding = site->context, listed = 0, claimed = 0;

    for (const struct claim *claim = simulator_plan(site->simulator)->claims; claim;
         claim = claim->next) {
        require(claim->job->plan->queue && claim->job->plan->own->claim == claim);
        ARRAY_EACH (node, &claim->nodes) {
            require((*node)->plan->claim == claim && (*node)->plan->claimed_tasks > 0);
            *preceding += check_not_bound(*node, claim->job);
            listed++;
        }
    }
    NODES_EACH (node, site_state(site))
        claimed += node->plan->claim != NULL;
    assert_int_equal(claimed, listed);
}

TEST(a_claim_never_binds_a_job_that_precedes_the_claimant)
{
    size_t preceding = 0;

    for (uint64_t seed = 201; seed <= 200 + SEEDS; seed++)
        site_destroy(chaos_run((struct chaos){seed, check_claims, &preceding}));
    assert_true(preceding > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_job_ends_and_leaves_nothing_behind),
        cmocka_unit_test(no_slot_idles_for_over_a_sweep_while_a_task_could_take_it),
        cmocka_unit_test(a_claim_never_binds_a_job_that_precedes_the_claimant),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
