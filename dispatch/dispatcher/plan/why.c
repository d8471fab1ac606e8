#include "dispatcher/plan/why.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/size.h"
#include "base/when.h"
#include "dispatcher/plan/claim.h"
#include "dispatcher/plan/fit.h"
#include "dispatcher/plan/loans.h"
#include "dispatcher/plan/order.h"
#include "dispatcher/plan/queue.h"
#include "dispatcher/plan/supply.h"
#include "dispatcher/state/after.h"

enum { MOST_NODE_LINES = 32, MOST_MOVE_LINES = 8 };

PRINTF_LIKE(2) static bool because(struct error *why, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(why->text, sizeof why->text, format, arguments);
    va_end(arguments);
    return true;
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* ---- Why a job waits ---- */

static const struct node *nearest_to_fitting(const struct job *job)
{
    const struct node *nearest = NULL;
    int nearness = -1;

    NODES_EACH (node, job->state) {
        if (!node->listed || node->info->slots == 0)
            continue;

        int rank =
            4 * plan_could_run(job, node) + 2 * node_takes_work(node) + (node->free_slots >= 1);
        if (rank > nearness) {
            nearest = node;
            nearness = rank;
        }
    }
    return nearest;
}

bool why_stuck(const struct job *job, struct error *why)
{
    struct queue *queue = job->plan ? job->plan->queue : NULL;
    struct error obstacle;

    if (queue && queue->explained_at != job->state->now) {
        queue->explained_at = job->state->now;
        queue->stuck = !fit_any_node(job, FIT_ONCE_CLEAR, NULL);
        queue->nearest = nearest_to_fitting(job);
    }
    if (!queue || !queue->stuck)
        return false;

    const struct node_pool *pool = supply_for(job);
    if (pool)
        return because(why, "it needs a node of pool %s%s%s", pool->spec->name,
                       pool->status[0] ? ": " : "", pool->status);
    if (!queue->nearest)
        return because(why, "no node with slots has joined");
    return fit_count(job, queue->nearest, FIT_ONCE_CLEAR, &obstacle) == 0 &&
           because(why, "no node can take a task now; as for %s, %.800s", queue->nearest->name,
                   obstacle.text);
}

static const struct job *awaited(const struct job *job, struct dependency dependency)
{
    const struct job *earlier = jobs_find(job->state, dependency.job);

    return earlier && !job_has_ended(earlier) && dependency.on != AFTER_EACH ? earlier : NULL;
}

static bool why_held_back(const struct job *job, struct error *why)
{
    char left[DURATION_TEXT_SIZE];

    if (job->hold == HOLD_BY_ADMIN)
        return because(why, "it is held by an administrator");
    if (job->hold == HOLD_BY_OWNER)
        return because(why, "it is held until `vagus release %" PRIu64 "`", job->id);
    return job_is_deferred(job) &&
           because(why, "it is to begin in %s",
                   text_duration(job->terms.begin - job->state->time, left));
}

static bool why_following(const struct job *job, struct error *why)
{
    const struct job *earlier = after_followed_job(job);

    return earlier && because(why, "it comes task by task after job %" PRIu64, earlier->id);
}

static bool why_blocked(const struct job *job, struct error *why)
{
    struct arena arena = {0};
    const Pb__JobSpec *spec = job_spec(job, &arena);
    const struct job *earlier = NULL;

    for (size_t i = 0; spec && i < job_spec_count_dependencies(spec) && !earlier; i++)
        earlier = awaited(job, job_spec_dependency(spec, i));
    arena_release(&arena);
    if (!earlier)
        return false;
    if (job->predecessors > 1)
        return because(why, "it comes after job %" PRIu64 " and %u more, which have not ended",
                       earlier->id, job->predecessors - 1);
    return because(why, "it comes after job %" PRIu64 ", which has not ended", earlier->id);
}

static bool why_capped(const struct job *job, struct error *why)
{
    const struct user *user = job->user;
    uint64_t cap = user_caps(job->state, user).slots;

    return user->slots + (double)fit_slots_at_once(job) > (double)cap &&
           because(why, "%s holds %g slot%s and has a cap of %" PRIu64 ", and it needs %" PRIu64,
                   user->name, user->slots, user->slots == 1 ? "" : "s", cap,
                   fit_slots_at_once(job));
}

static const struct job *first_in_line(const struct plan *plan, const struct job *job)
{
    for (const struct user_plan *user = plan->users; user; user = user->next) {
        for (int status = QUEUE_AWAKE; status <= QUEUE_FULL; status++) {
            const item_heap *queues = &user->queues[status];
            if (queues->count > 0 && order_precedes(queue_first(queues->items[0]), job))
                job = queue_first(queues->items[0]);
        }
    }
    return job;
}

static bool why_behind(const struct plan *plan, const struct job *job, struct error *why)
{
    const struct job *first = first_in_line(plan, job);

    if (first == job)
        return because(why, "every slot is taken, and it is first in line");
    if (first->user != job->user)
        return because(why,
                       "every slot is taken, and it is the turn of %s, who has %g in use and has "
                       "lately used %.2g on average",
                       first->user->name, first->user->slots, user_recent(first->user));
    return because(why, "every slot is taken, and job %" PRIu64 " goes first%s", first->id,
                   first->terms.priority > job->terms.priority ? ", by its priority" : "");
}

static bool why_refused(const struct plan *plan, const struct job *job, struct error *why)
{
    const struct job_turns *own = job->plan->own;
    const struct queue *queue = job->plan->queue;
    const char *claim = own && own->claim ? "; room is being cleared for it" : "";
    char text[POLICY_REASON_TEXT_SIZE];

    if (job->state->nodes.free_slots == 0)
        return why_behind(plan, job, why);
    if (job->terms.kind == JOB_GANG)
        return because(why, "it needs room for all %u tasks at once%s%s", job->tasks.count,
                       job->needs->exclusive ? ", on whole nodes within its user's cap" : "",
                       claim);
    if (job->needs->exclusive)
        return because(why, "it needs a whole node%s", claim);

    struct policy_reason full = {.cause = POLICY_NO_ROOM};
    bool hesitant = queue && queue->status == QUEUE_HESITANT;
    struct error obstacle;

    /* With a slot free, it lacks something else, such as a GPU. */
    if (!hesitant && queue && queue->nearest && queue->nearest->free_slots >= 1 &&
        plan_could_run(job, queue->nearest) &&
        fit_count(job, queue->nearest, FIT_NOW, &obstacle) == 0)
        return because(why, "%s; as for %s, %.600s%s", policy_reason_text(full, text),
                       queue->nearest->name, obstacle.text, claim);
    return because(why, "%s%s", policy_reason_text(hesitant ? queue->refusal : full, text), claim);
}

bool why_waits(const struct plan *plan, const struct job *job, struct error *why)
{
    if (job_is_stopped(job))
        return false;
    if ((job_waiting(job) > 0 && why_held_back(job, why)) ||
        (job->phase == PHASE_BLOCKED && why_blocked(job, why)) ||
        (job->tasks.blocked > 0 && tasks_ready(&job->tasks) == 0 && why_following(job, why)))
        return true;
    if (job->input == INPUT_OPEN && (job_waiting(job) == 0 || job->terms.kind == JOB_GANG))
        return because(why, "more of its input is to come");
    if (job_waiting(job) == 0)
        return false;
    if (job_is_recovering(job))
        return because(why, "the head has restarted, and is hearing from its workers");
    if (job->terms.most_running > 0 && job->tasks.running >= job->terms.most_running)
        return because(why, "it may run only %u at once", job->terms.most_running);
    if (job->terms.flags & JOB_STEP)
        return because(why, "it waits for slots of job %" PRIu64 ", in which it runs",
                       loans_host_of(job) ? loans_host_of(job)->id : 0);
    return why_stuck(job, why) || why_capped(job, why) || why_refused(plan, job, why);
}

/* ---- Whole answers ---- */

const char *why_placed(const struct attempt_row *row, char text[POLICY_REASON_TEXT_SIZE])
{
    struct placement placement = row->record.placement;

    if (row->everywhere)
        return "the job runs once on every node";
    return policy_reason_text(
        (struct policy_reason){placement.weight, placement.cause, placement.blind}, text);
}

const char *why_moved(enum move_cause cause)
{
    static const char *const texts[] = {
        [MOVE_STARVED] = "load on its node starved it of CPU",
        [MOVE_WITH_GANG] = "load starved another rank of CPU",
        [MOVE_CROWDED] = "the tasks that it was packed with needed the CPUs",
        [MOVE_FOR_OWNER] = "a desktop that the job used was needed by its owner"};

    return cause < sizeof texts / sizeof *texts ? texts[cause] : NULL;
}

static void say_assumed(struct pack *lines, const struct job *job, const char *lead,
                        struct placement assumed)
{
    char size[SIZE_TEXT_SIZE], memory[64] = "little memory", share[48] = "", source[512];
    unsigned count = assumed.witnesses;

    if (!job_is_movable(job) || (job->terms.memory > 0 && !job->needs->packs))
        return;
    if (job->terms.memory > 0)
        snprintf(memory, sizeof memory, "its --mem");
    else if (assumed.memory > 0)
        snprintf(memory, sizeof memory, "%s of memory%s", text_size(assumed.memory, size),
                 assumed.whole_node ? " (all of the node's)" : "");
    if (assumed.share > 0)
        snprintf(share, sizeof share, " and %.2g slot%s", assumed.share,
                 assumed.share == 1 ? "" : "s");

    if (assumed.evidence == EVIDENCE_PROFILE)
        snprintf(source, sizeof source, "going by %u task%s of %s's jobs named %s", count,
                 plural(count), job->user->name, job->name);
    else if (assumed.evidence == EVIDENCE_OWN_JOB)
        snprintf(source, sizeof source, "going by %u task%s of this job", count, plural(count));
    else
        snprintf(source, sizeof source, "%s",
                 assumed.evidence == EVIDENCE_PRECEDENT
                     ? "going by its last run with the same arguments"
                 : assumed.evidence == EVIDENCE_EARLIER_ATTEMPT
                     ? "going by its earlier attempt"
                     : "since no task like it had been measured");
    pack_format(lines, "%s to need %s%s, %s.", lead, memory, share, source);
}

static void say_expected(struct pack *lines, const struct job *job, const char *lead,
                         struct expectation expected)
{
    double cores = expected.cores > 0 ? expected.cores : 1;

    say_assumed(lines, job, lead,
                (struct placement){.memory = (float)expected.memory,
                                   .share = job->needs->packs ? (float)demand_slots(cores, 1) : 0,
                                   .evidence = expected.evidence,
                                   .witnesses = (uint8_t)expected.witnesses});
}

static void say_if_hindered(struct pack *lines, const struct attempt *attempt)
{
    unsigned number = attempt_task(attempt)->number;
    const char *node = attempt->node->name, *cause = why_moved(attempt->move_cause);

    if (attempt->evicted)
        pack_format(lines, "Task %u is being moved off %s%s%s.", number, node, cause ? ": " : "",
                    text_of(cause));
    else if (attempt->node->paused && attempt->slots > 0)
        pack_format(lines, "Task %u is paused, since the owner of %s needs it.", number, node);
    else if (plan_is_starved(attempt))
        pack_format(lines, "Task %u is starved on %s: it gets %.0f%% of the CPU that it wants. %s",
                    number, node, 100 * attempt->now.cpu / (attempt->now.cpu + attempt->now.wait),
                    job_is_auto(attempt->job) ? "It moves once starting again would finish sooner."
                                              : "With --auto it could move.");
}

static void say_hindered(struct pack *lines, const struct job *job)
{
    size_t said = 0;

    for (const struct attempt *attempt = job->attempts; attempt && said < MOST_NODE_LINES;
         attempt = attempt->job_next) {
        size_t before = lines->size;

        say_if_hindered(lines, attempt);
        said += lines->size > before;
    }
}

static void say_moves(struct pack *lines, const struct job *job)
{
    size_t moves = 0;

    if (job->tasks.requeued == 0)
        return;
    ARRAY_EACH (record, &job->tasks.records) {
        const char *cause = why_moved(record->move_cause);

        if (record->outcome == TASK_MOVED && record->node && ++moves <= MOST_MOVE_LINES)
            pack_format(lines, "Task %u was moved off %s%s%s.",
                        tasks_at(&job->tasks, record->index)->number, record->node->name,
                        cause ? ": " : "", text_of(cause));
    }
    if (moves > MOST_MOVE_LINES)
        pack_format(lines, "In all there were %zu moves.", moves);
}

static void say_share(struct pack *lines, const struct job *job, const struct tally *tally)
{
    const struct load_sample *last =
        tally->samples.count > 0 ? &tally->samples.items[tally->samples.count - 1] : NULL;
    uint32_t ran = tally->tasks;
    char weight[160] = "";

    if (last && last->foreign >= 0)
        snprintf(weight, sizeof weight, " Its last weight was %.2f, with %.1f foreign threads.",
                 last->weight, last->foreign);
    else if (last)
        snprintf(weight, sizeof weight, " It had no metrics, so its weight was its capacity, %.2f.",
                 last->weight);
    if (job_has_ended(job))
        pack_format(lines, "%s ran %u task%s.%s", tally->node->name, ran, plural(ran), weight);
    else
        pack_format(lines, "%s has run %u task%s, and has %u now.%s", tally->node->name, ran,
                    plural(ran), tally->running, weight);
}

static void say_pools(struct pack *lines, const struct job *job)
{
    struct error obstacle;

    NODE_POOLS_EACH (pool, job->state)
        if (supply_would_do(pool, job, &obstacle))
            pack_format(lines, "Pool %s has %u of at most %u allocations, and awaits %u%s%s.",
                        pool->spec->name, pool->running, pool->spec->most, pool->pending,
                        pool->status[0] ? ": " : "", pool->status);
        else
            pack_format(lines, "Pool %s brings no node for it: %s.", pool->spec->name,
                        obstacle.text);
}

static bool waits_for_nodes(const struct job *job)
{
    return !job_is_stopped(job) && job->phase != PHASE_BLOCKED && !job_is_held_back(job) &&
           job_waiting(job) > job->tasks.blocked;
}

/* `said` counts the nodes that have had a line. Returns whether there is room for more. */
static bool say_node(struct pack *lines, const struct job *job, const struct node *node,
                     bool shares, size_t *said)
{
    const struct tally *tally = tallies_find(&job->tallies, node);
    const char *unfit = tally && job_has_ended(job) ? tally->why_unfit : tally_why_unfit(tally);
    bool has_share =
        shares && tally && (tally->running > 0 || tally->seconds > 0 || tally_was_loaded(tally));
    size_t before = lines->size;
    struct error obstacle;

    if (*said == MOST_NODE_LINES) {
        pack_format(lines, "There are more nodes; `vagus nodes` lists them.");
        return false;
    }
    if (has_share)
        say_share(lines, job, tally);
    if (unfit)
        pack_format(lines, "%s is left out: %s.", node->name, unfit);
    else if (waits_for_nodes(job) && node->listed && (!has_share || tally->running == 0) &&
             fit_count(job, node, FIT_NOW, &obstacle) == 0)
        pack_format(lines, "%s takes no task of it now: %s.", node->name, obstacle.text);
    *said += lines->size > before;
    return true;
}

/* What is said of an ended job comes from the job alone, so the history says the same. */
static void say_nodes(struct pack *lines, const struct job *job, bool shares)
{
    size_t said = 0;

    if (waits_for_nodes(job))
        say_pools(lines, job);
    if (job_has_ended(job)) {
        TALLIES_EACH (tally, &job->tallies)
            if (!say_node(lines, job, tally->node, shares, &said))
                return;
    } else {
        NODES_EACH (node, job->state)
            if (!say_node(lines, job, node, shares, &said))
                return;
    }
}

static void say_summary(struct pack *lines, const struct job *job)
{
    struct arena arena = {0};
    const Pb__JobSummary *summary = job_summarize(job, 0, &arena);
    char cancelled[64] = "";

    lines->failed |= !summary;
    if (summary) {
        if (summary->cancelled > 0)
            snprintf(cancelled, sizeof cancelled, ", %" PRIu64 " did not get to their end",
                     summary->cancelled);
        pack_format(lines, "Job %" PRIu64 " %s %s%s%s.", job->id,
                    job_has_ended(job) ? "ended as" : "is", job_state_name(summary->state),
                    summary->reason[0] ? ": " : "", summary->reason);
        pack_format(lines,
                    "Of its %" PRIu64 " task%s, %" PRIu64 " succeeded, %" PRIu64
                    " failed%s, %" PRIu64 " run and %" PRIu64 " %s. Its policy is %s.",
                    summary->tasks, plural(summary->tasks), summary->succeeded, summary->failed,
                    cancelled, summary->running, summary->waiting,
                    job_has_ended(job) ? "never ran" : "wait", summary->policy);
    }
    arena_release(&arena);
}

void why_job(const struct plan *plan, const struct job *job, struct pack *lines)
{
    const struct tasks *tasks = &job->tasks;
    struct error why;

    say_summary(lines, job);
    if (why_waits(plan, job, &why))
        pack_format(lines, "It waits: %s.", why.text);
    if (!job_is_stopped(job) && job_waiting(job) > 0)
        say_expected(lines, job, "Its next task is expected", expect_next(job));
    else if (job->attempts)
        say_assumed(lines, job, "Its latest task was expected", job->attempts->job_prev->placement);
    else if (tasks->records.count > 0 && tasks->records.items[tasks->records.count - 1].node)
        say_assumed(lines, job, "Its last task was expected",
                    tasks->records.items[tasks->records.count - 1].placement);
    say_moves(lines, job);
    say_hindered(lines, job);
    say_nodes(lines, job, true);
}

static void say_record(struct pack *lines, const struct job *job, const struct record *record)
{
    char outcome[TASK_OUTCOME_TEXT_SIZE], placement[POLICY_REASON_TEXT_SIZE];
    struct attempt_row row = row_of_record(job, record);
    struct shown_end end = record_shown_end(record);
    const char *cause = why_moved(record->move_cause);

    task_outcome_text(end.outcome, end.code, outcome);
    if (!record->node) {
        pack_format(lines, "Task %u ended without running: %s.", row.number, outcome);
        return;
    }
    pack_format(lines, "Task %u ran on %s: %s.", row.number, row.node, why_placed(&row, placement));
    say_assumed(lines, job, "It was expected", record->placement);
    pack_format(lines, "It ended after %.2f s: %s%s%s.%s", record->seconds, outcome,
                cause ? ", since " : "", text_of(cause),
                record->kind == RECORD_RESULT ? "" : " That run does not count.");
}

static void say_records(struct pack *lines, const struct job *job, uint32_t index)
{
    const struct tasks *tasks = &job->tasks;
    ARRAY(uint32_t) chain = {0};

    for (uint32_t at = tasks_at(tasks, index)->last_record; at != TASKS_NONE;
         at = tasks_record(tasks, at)->previous)
        lines->failed |= array_push(&chain, at) < 0;
    for (size_t i = chain.count; i-- > 0;)
        say_record(lines, job, tasks_record(tasks, chain.items[i]));
    array_release(&chain);
}

static void say_attempt(struct pack *lines, const struct attempt *attempt)
{
    struct attempt_row row = row_of_attempt(attempt);
    char placement[POLICY_REASON_TEXT_SIZE];

    pack_format(lines, "Task %u has been on %s for %.1f s: %s.%s", row.number, row.node,
                row.record.seconds, why_placed(&row, placement),
                node_is_connected(attempt->node) ? "" : " The head has lost touch with that node.");
    say_assumed(lines, attempt->job, "It was expected", attempt->placement);
    say_if_hindered(lines, attempt);
}

void why_task(const struct plan *plan, const struct job *job, uint32_t index, struct pack *lines)
{
    const struct task *task = tasks_at(&job->tasks, index);
    struct error why;

    say_records(lines, job, index);
    for (const struct attempt *attempt = job->attempts; attempt; attempt = attempt->job_next)
        if (attempt->index == index)
            say_attempt(lines, attempt);
    if (task->done || task->copies > 0)
        return;
    if ((task->blocked && !job_is_stopped(job) && why_following(job, &why)) ||
        why_waits(plan, job, &why))
        pack_format(lines, "Task %u waits: %s.", task->number, why.text);
    else
        pack_format(lines, "Task %u will not run: %s.", task->number, job_reason(job));
    if (!job_is_stopped(job))
        say_expected(lines, job, "It is expected", expect_task(job, index));
    say_nodes(lines, job, false);
}
