#include "dispatcher/state/settle.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "control/control.h"

/* A task that has given way this often fails, whatever room it had. */
enum { MOST_GIVING_WAY = 16 };

void settle_stop(struct job *job, enum job_state verdict, bool abort_running, const char *format,
                 ...)
{
    char reason[JOB_REASON_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    job_emit(job, &(Pb__Stopped){MESSAGE(stopped), .verdict = verdict, .abort = abort_running,
                                 .reason = reason});
}

static void check_halt(struct job *job)
{
    const struct job_terms *terms = &job->terms;
    const struct tasks *tasks = &job->tasks;
    bool on_success = terms->halt_on == HALT_ON_SUCCESS;
    bool on_failure = terms->halt_on == HALT_ON_FAILURE;
    uint32_t count = (on_failure ? 0 : tasks->succeeded) + (on_success ? 0 : tasks->failed);
    bool reached = terms->halt_percent > 0 ? job->input != INPUT_OPEN &&
                                                 100.0 * count >= terms->halt_percent * tasks->count
                                           : count >= terms->halt_count;

    if (terms->halt_when == HALT_NEVER || job_is_stopped(job) || count == 0 || !reached)
        return;
    settle_stop(job, on_success || tasks->failed == 0 ? JOB_DONE : JOB_FAILED,
                terms->halt_when == HALT_NOW, "halted after %u task%s %s", count,
                count == 1 ? "" : "s",
                on_success   ? "succeeded"
                : on_failure ? "failed"
                             : "ended");
}

void settle_close_input(struct job *job, bool cut_short)
{
    if (job_emit(job, &(Pb__InputClosed){MESSAGE(input_closed), .tasks = job->tasks.count,
                                         .cut_short = cut_short}))
        check_halt(job);
}

struct ending {
    enum task_outcome outcome;
    uint32_t code;
    enum record_kind kind;
    bool reported; /* by the worker, with all the output that is wanted */
};

/* Whether it had all the room that it was promised: no other task or foreign use took a part. */
static bool had_whole_node(const struct attempt *attempt)
{
    const struct node *node = attempt->node;
    double most = 0.9 * (double)attempt->placement.memory;
    bool had_most = (double)attempt->use.peak_memory >= most;

    for (const struct attempt *other = node->attempts; other; other = other->next) {
        /* One with no report, as after a restart, may hold anything; but not much if it is new. */
        bool is_large = other->seconds > 0 ? other->now.memory > node->info->memory / 50
                                           : !had_most || node->state->now > other->since + 0.1;

        if (other != attempt && attempt_holds_room(other) && is_large)
            return false;
    }
    return attempt->placement.whole_node && (had_most || (double)node_usable_memory(node) >= most);
}

static void add_record(const struct attempt *attempt, struct ending ending)
{
    struct job *job = attempt->job;
    bool has_output = ending.reported || job_is_live(job);
    Pb__Placement placement = placement_message(attempt->placement);
    struct use_message use;
    Pb__RankEnded rank;
    Pb__Record record = {
        MESSAGE(record),
        .index = attempt->index,
        .start = attempt->start,
        .seconds = ending.reported ? attempt->seconds : job->state->now - attempt->since,
        .outcome = ending.outcome,
        .code = ending.code,
        .kind = ending.kind,
        .move_cause = ending.outcome == TASK_MOVED ? attempt->move_cause : MOVE_UNKNOWN,
        .placement = &placement,
        .share = (float)attempt->share,
        .without_slot = attempt->slots == 0,
        .use = use_message(&attempt->use, attempt->curve, &use),
        .rank = rank_end_message(attempt->rank, &rank),
        .place = attempt->place,
        .output_size = has_output ? attempt->received[STREAM_OUTPUT] : 0,
        .errors_size = has_output ? attempt->received[STREAM_ERRORS] : 0};

    if (ending.outcome == TASK_GAVE_WAY)
        placement.whole_node = had_whole_node(attempt);
    use.use.cut_short = attempt->stage != ATTEMPT_COLLECTING;
    state_emit(job->state, job, attempt->node, attempt->id, &record);
}

static void conclude(struct attempt *attempt, struct ending ending)
{
    struct job *job = attempt->job;
    uint32_t index = attempt->index;

    add_record(attempt, ending);
    if (ending.kind != RECORD_RESULT)
        return;
    for (struct attempt *copy = job->attempts, *following;
         copy && tasks_at(&job->tasks, index)->copies > 0; copy = following) {
        following = copy->job_next;
        if (copy->index == index)
            add_record(copy, (struct ending){.outcome = TASK_CANCELLED, .kind = RECORD_VOID});
    }
    check_halt(job);
}

static bool has_resources(const struct node *node, const struct needs *needs)
{
    ARRAY_EACH (need, &needs->resources)
        if (resources_find(&node->resources, need->name)->total < need->count)
            return false;
    return true;
}

static bool has_larger_node(const struct job *job, const struct node *than)
{
    NODES_EACH (node, job->state)
        if (node->info->memory >= settle_larger_than(than) && node->presence != NODE_LEFT &&
            node->info->slots >= job->needs->slots && needs_admit(job->needs, node, NULL) &&
            has_resources(node, job->needs) && !tally_why_unfit(tallies_find(&job->tallies, node)))
            return true;
    return false;
}

uint64_t settle_larger_than(const struct node *node)
{
    return node->info->memory + node->info->memory / 10;
}

/* Twice, since the first time a neighbour may have grown beside it. If it had all that there was
 * but that was little of the node, then foreign use is to blame, and may pass. */
bool settle_has_outgrown(const struct tasks *tasks, const struct record *record)
{
    double memory = (double)record->node->info->memory;
    bool filled = (double)record->use.peak_memory >= 0.75 * memory &&
                  record->placement.memory >= 0.85 * memory;
    unsigned with_as_much = 0, with_less = 0;

    for (const struct record *each = record; each; each = tasks_record(tasks, each->previous)) {
        if (each->outcome != TASK_GAVE_WAY || !each->node)
            continue;
        if (each->placement.whole_node && (double)settle_larger_than(each->node) > memory)
            with_as_much++;
        else
            with_less = 1;
    }
    return record->placement.whole_node && with_as_much + with_less >= (filled ? 2 : 4);
}

static bool could_have_more_room(const struct attempt *attempt)
{
    const struct tasks *tasks = &attempt->job->tasks;
    struct record record = {.node = attempt->node,
                            .previous = attempt_task(attempt)->last_record,
                            .use = attempt->use,
                            .placement = attempt->placement,
                            .outcome = TASK_GAVE_WAY};

    record.placement.whole_node = had_whole_node(attempt);
    return tasks_count_outcomes(tasks, attempt->index, TASK_GAVE_WAY) + 1 < MOST_GIVING_WAY &&
           (!settle_has_outgrown(tasks, &record) || has_larger_node(attempt->job, attempt->node));
}

/* What a worker's word stands for. Any rank of a gang that moves may die of another's end. */
static enum task_outcome outcome_of(const struct attempt *attempt, enum task_outcome outcome)
{
    const struct job *job = attempt->job;

    if (outcome == TASK_CANCELLED && attempt_only_holds(attempt) && job->verdict != JOB_CANCELLED &&
        tasks_at(&job->tasks, 0)->done)
        return TASK_EXITED;
    if (outcome == TASK_MOVED || (job->moving && attempt->evicted))
        return attempt->aborted ? TASK_CANCELLED : TASK_MOVED;
    if (outcome == TASK_GAVE_WAY &&
        (attempt->aborted || !job_may_rerun(job) || !could_have_more_room(attempt)))
        return TASK_OUT_OF_MEMORY;
    return outcome;
}

static bool is_overtaken(const struct attempt *attempt)
{
    if (attempt_task(attempt)->copies > 1)
        for (const struct attempt *copy = attempt->job->attempts; copy; copy = copy->job_next)
            if (copy != attempt && copy->index == attempt->index &&
                copy->delivery == DELIVERY_ORDERED)
                return true;
    return attempt_task(attempt)->done;
}

static enum record_kind kind_of(const struct attempt *attempt, enum task_outcome outcome,
                                uint32_t code)
{
    const struct job *job = attempt->job;
    const struct task *task = attempt_task(attempt);

    if (is_overtaken(attempt) || outcome == TASK_MOVED || outcome == TASK_GAVE_WAY)
        return RECORD_VOID;
    if (task_succeeded(outcome, code) || attempt->aborted || !job_is_movable(job))
        return RECORD_RESULT;
    /* The first is a stale copy that was ended just before the head lost its record of that. */
    if (outcome == TASK_CANCELLED || task->copies > 1)
        return RECORD_VOID;
    return task->failures < job->terms.retries && !job_is_stopped(job) ? RECORD_FAILURE
                                                                       : RECORD_RESULT;
}

bool settle_would_count(const struct attempt *attempt, enum task_outcome outcome, uint32_t code)
{
    return kind_of(attempt, outcome_of(attempt, outcome), code) == RECORD_RESULT;
}

void settle_finished(struct attempt *attempt)
{
    struct ending ending = {outcome_of(attempt, attempt->outcome), attempt->code, .reported = true};

    if (attempt->output_failure) {
        ending.outcome = TASK_OUTPUT_LOST;
        ending.code = (uint32_t)attempt->output_failure;
    }
    ending.kind = kind_of(attempt, ending.outcome, ending.code);
    if (ending.kind == RECORD_RESULT && attempt->delivery == DELIVERY_DUE && !attempt->aborted)
        attempt_emit(attempt, &(Pb__Deliver){MESSAGE(deliver), .attempt = attempt->id});
    else if (attempt->delivery != DELIVERY_ORDERED)
        conclude(attempt, ending);
}

void settle_unstarted(struct attempt *attempt)
{
    const struct job *job = attempt->job;

    if (job->phase == PHASE_ABORTING || (!attempt->aborted && job_is_movable(job)))
        attempt_emit(attempt, &(Pb__Dropped){MESSAGE(dropped)});
    else if (attempt->aborted)
        conclude(attempt, (struct ending){.outcome = TASK_CANCELLED});
    else
        conclude(attempt, (struct ending){.outcome = TASK_NOT_STARTED, .code = ENODEV});
}

void settle_lost(struct attempt *attempt, bool death)
{
    const struct job *job = attempt->job;
    bool is_last_copy = attempt_task(attempt)->copies == 1;
    struct ending ending = {.outcome = TASK_NODE_LOST};

    if (attempt->stage == ATTEMPT_SENT_AHEAD) {
        settle_unstarted(attempt);
        return;
    }
    if (attempt->aborted)
        ending.outcome = TASK_CANCELLED;
    else if (death && is_last_copy && attempt_task(attempt)->deaths + 1 >= FATAL_DEATHS)
        ending.outcome = TASK_KILLS_WORKERS;
    else if (job_may_rerun(job) || job->moving || !is_last_copy)
        ending.kind = death ? RECORD_DEATH : RECORD_VOID;
    conclude(attempt, ending);
}

void settle_all_lost(struct node *node)
{
    for (struct attempt *attempt = node->attempts, *following; attempt; attempt = following) {
        following = attempt->next;
        settle_lost(attempt, false);
    }
}

static void settle_abort(struct attempt *attempt)
{
    attempt_emit(attempt, &(Pb__Abort){MESSAGE(abort)});
    if (!node_is_connected(attempt->node) || attempt->delivery == DELIVERY_ORDERED)
        settle_lost(attempt, false);
}

void settle_abort_all(struct job *job, uint32_t index)
{
    ARRAY(uint64_t) ids = {0};

    /* By id, since the end of one may be the end of another. */
    for (const struct attempt *attempt = job->attempts; attempt; attempt = attempt->job_next)
        if (!attempt->aborted && (index == TASKS_NONE || attempt->index == index))
            state_check(job->state, array_push(&ids, attempt->id) == 0);
    ARRAY_EACH (id, &ids) {
        struct attempt *attempt = attempts_find(job->state, *id);
        if (attempt)
            settle_abort(attempt);
    }
    array_release(&ids);
}

void settle_without_attempt(struct job *job, uint32_t index, enum task_outcome outcome)
{
    struct state *state = job->state;

    state_emit(state, job, NULL, state->last_attempt + 1,
               &(Pb__Record){MESSAGE(record), .index = index, .start = state->time,
                             .outcome = outcome, .kind = RECORD_RESULT});
    check_halt(job);
}
