/* What a job's attempts used against what it asked for, and what to ask for next time. */
#include <stdarg.h>

#include "base/json.h"
#include "base/size.h"
#include "base/when.h"
#include "dispatcher/clients/query.h"

/* A shorter attempt is mostly its own start, and says little of how it uses a CPU. */
static const double TELLING_SECONDS = 0.3;

/* Parts of a request. Less than the first is waste, and more than the second is a near miss. */
static const double WASTEFUL = 0.5, TIGHT = 0.9;
static const double HEADROOM = 1.25, LEAST_MEMORY = 16 << 20, LEAST_WASTED_SECONDS = 60;

/* Threads that run or wait for a CPU, for each slot that was asked for. */
static const double MOSTLY_WAITING = 0.35, OVERCROWDED = 1.4;

struct review {
    const struct job *job;
    struct usage usage;
    unsigned outcomes[TASK_MOVED + 1];
    unsigned succeeded, running;
    double longest;          /* seconds, of those that succeeded */
    double gave_way_seconds; /* in all */

    /* Of the attempts that ran long enough to tell. */
    double seconds, cpu_seconds, wait_seconds;
    double most_cores, most_threads;
    unsigned starved;
    struct record worst_starved;

    json_t *advice;
};

/* Whether it got under half of the CPU that it wanted and had asked for. */
static bool was_starved(const struct job *job, const struct record *record)
{
    const struct use *use = &record->use;
    double wanted =
        fminf(use->cpu_seconds + use->wait_seconds, (float)job->needs->slots * record->seconds);

    return use->wait_seconds >= 1 && use->cpu_seconds < wanted / 2;
}

static void take_cpu_use(struct review *review, const struct record *record)
{
    const struct use *use = &record->use;

    review->seconds += record->seconds;
    review->cpu_seconds += use->cpu_seconds;
    review->wait_seconds += use->wait_seconds;
    review->most_cores = fmax(review->most_cores, use->cpu_seconds / record->seconds);
    review->most_threads =
        fmax(review->most_threads, (use->cpu_seconds + use->wait_seconds) / record->seconds);
    if (!was_starved(review->job, record))
        return;
    review->starved++;
    if (use->wait_seconds > review->worst_starved.use.wait_seconds)
        review->worst_starved = *record;
}

static void take_attempt(struct review *review, const struct record *record)
{
    struct usage usage;

    if (usage_of_record(record, ALL_TIME, &usage))
        usage_add(&review->usage, &usage);
    if (use_is_measured(&record->use) && record->seconds >= TELLING_SECONDS)
        take_cpu_use(review, record);
}

static void take_job(struct review *review, const struct job *job)
{
    ARRAY_EACH (record, &job->tasks.records) {
        if (!record->node)
            continue;
        take_attempt(review, record);
        if (record->outcome <= TASK_MOVED)
            review->outcomes[record->outcome]++;
        if (record->outcome == TASK_GAVE_WAY)
            review->gave_way_seconds += record->seconds;
        if (record_has_succeeded(record)) {
            review->succeeded++;
            review->longest = fmax(review->longest, record->seconds);
        }
    }
    for (const struct attempt *attempt = job->attempts; attempt; attempt = attempt->job_next) {
        struct record record = row_of_attempt(attempt).record;

        if (use_is_measured(&record.use))
            record.seconds = (float)attempt->seconds; /* as of the same report */
        if (attempt->stage >= ATTEMPT_RUNNING) {
            take_attempt(review, &record);
            review->running++;
        }
    }
}

static void say(struct review *review, const char *format, ...) PRINTF_LIKE(2);

static void say(struct review *review, const char *format, ...)
{
    char line[JOB_REASON_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    json_append(&review->advice, json_of_text(line));
}

static const char *plural(unsigned count)
{
    return count == 1 ? "" : "s";
}

static const char *so_far(const struct review *review)
{
    return job_has_ended(review->job) ? "" : " so far";
}

/* Attempts that failed may have ended before they needed anything. */
static bool has_shown_its_needs(const struct review *review)
{
    return review->succeeded + review->running > 0;
}

static double ample_memory(const struct review *review)
{
    return fmax(HEADROOM * review->usage.peak_memory, LEAST_MEMORY);
}

static void advise_on_memory(struct review *review)
{
    const struct job_terms *terms = &review->job->terms;
    double limit = (double)terms->memory, peak = review->usage.peak_memory;
    double ample = ample_memory(review);
    unsigned killed = review->outcomes[TASK_OUT_OF_MEMORY];
    bool reruns = job_kind_reruns(terms->kind, terms->flags);
    char asked[SIZE_TEXT_SIZE], used[SIZE_TEXT_SIZE], enough[SIZE_TEXT_SIZE];

    text_size(limit, asked);
    text_size(peak, used);
    text_size(ample, enough);
    if (killed > 0 && limit > 0)
        say(review, "asked for %s, and %u attempt%s ran out of memory; raise --mem%s", asked,
            killed, plural(killed), reruns ? ", or leave it out and let Vagus find the room" : "");
    else if (killed > 0 && peak > 0)
        say(review, "%u attempt%s ran out of memory, and the largest had reached %s; %s", killed,
            plural(killed), used,
            reruns ? "no node could hold it" : "--mem reserves the room from the start");
    else if (peak > 0 && peak < WASTEFUL * limit && ample < limit && has_shown_its_needs(review))
        say(review,
            "asked for %s, the largest used %s%s; --mem %s would leave room for other tasks", asked,
            used, so_far(review), enough);
    else if (limit > 0 && peak > TIGHT * limit)
        say(review, "asked for %s, the largest used %s%s, which is close; --mem %s would be safer",
            asked, used, so_far(review), enough);
}

static void advise_on_giving_way(struct review *review)
{
    unsigned gave_way = review->outcomes[TASK_GAVE_WAY];
    char lost[DURATION_TEXT_SIZE], enough[SIZE_TEXT_SIZE], remedy[JOB_REASON_SIZE / 2] = "";

    if (gave_way == 0)
        return;
    if (review->job->terms.memory == 0 && review->outcomes[TASK_OUT_OF_MEMORY] == 0)
        snprintf(remedy, sizeof remedy, "; --mem %s reserves the room from the start",
                 text_size(ample_memory(review), enough));
    say(review,
        "%u attempt%s gave way when a node ran short of memory, which cost %s of work and no "
        "retry%s",
        gave_way, plural(gave_way), text_duration(review->gave_way_seconds, lost), remedy);
}

static void advise_on_cpus(struct review *review)
{
    const struct job *job = review->job;
    unsigned asked = job->needs->slots;
    bool is_packed = job_is_auto(job) && job_is_movable(job);

    if (review->seconds == 0 || job->terms.kind == JOB_EVERYWHERE || is_packed ||
        !has_shown_its_needs(review))
        return;

    double threads = (review->cpu_seconds + review->wait_seconds) / review->seconds;
    double enough = fmax(ceil(review->most_threads - 0.25), 1);
    const char *or_auto = job_is_movable(job) ? ", or --auto" : "";

    if (threads > OVERCROWDED * asked)
        say(review, "asked for %u CPU%s, but a task kept %.1f threads busy%s; give --cpus %.0f%s",
            asked, plural(asked), threads, so_far(review), fmax(round(threads), asked + 1),
            or_auto);
    else if (asked > 1 && enough <= WASTEFUL * asked)
        say(review, "asked for %u CPUs, the busiest used %.1f%s; give --cpus %.0f%s", asked,
            review->most_cores, so_far(review), enough, or_auto);
    if (threads < MOSTLY_WAITING && job_is_movable(job) && job->tasks.count > 1)
        say(review,
            "the tasks mostly wait: each used %.2f of a core%s; with --auto many would share one",
            review->cpu_seconds / review->seconds, so_far(review));
}

static void advise_on_load(struct review *review)
{
    const struct job *job = review->job;
    const struct record *worst = &review->worst_starved;
    unsigned moved = review->outcomes[TASK_MOVED];
    char waited[DURATION_TEXT_SIZE];

    if (review->starved > 0)
        say(review,
            "%u attempt%s got under half of the CPU wanted: task %u on %s was starved for %s%s",
            review->starved, plural(review->starved), tasks_at(&job->tasks, worst->index)->number,
            worst->node->name,
            text_duration(fminf(worst->use.wait_seconds, worst->seconds), waited),
            job_is_auto(job) || job->terms.kind == JOB_EVERYWHERE
                ? ""
                : "; with --auto it would move to a node with room");
    if (moved > 0)
        say(review, "%u attempt%s moved away from a busy node, which cost no retry%s", moved,
            plural(moved),
            job->terms.warning_seconds > 0 ? "" : "; --signal lets a task save its state first");
}

static void advise_on_time(struct review *review)
{
    const struct job *job = review->job;
    double limit = job->terms.timeout;
    unsigned timed_out = review->outcomes[TASK_TIMED_OUT];
    unsigned over_cpu = review->outcomes[TASK_CPU_LIMIT];
    char asked[DURATION_TEXT_SIZE], took[DURATION_TEXT_SIZE];

    text_duration(limit, asked);
    text_duration(review->longest, took);
    if (timed_out > 0 && limit > 0)
        say(review, "asked for %s, and %u attempt%s ran out of time; raise --timeout%s", asked,
            timed_out, plural(timed_out),
            job->terms.warning_seconds > 0 ? ""
                                           : ", or let --signal warn a task to save its state");
    else if (timed_out > 0)
        say(review,
            "%u attempt%s ran out of the time that an administrator allows; see `vagus limit`",
            timed_out, plural(timed_out));
    else if (limit > 0 && review->longest > TIGHT * limit)
        say(review, "asked for %s, the longest took %s, which is close; raise --timeout", asked,
            took);
    else if (job_state(job) == JOB_DONE && review->succeeded > 0 &&
             2 * review->longest < WASTEFUL * limit &&
             limit - review->longest > LEAST_WASTED_SECONDS)
        say(review,
            "asked for %s, the longest took %s; with a shorter --timeout, tasks can run in slots "
            "that are kept for a large job",
            asked, took);
    if (over_cpu > 0)
        say(review, "%u attempt%s ran out of CPU time; raise --cpu-time", over_cpu,
            plural(over_cpu));
}

json_t *describe_advice(const struct job *job)
{
    struct review review = {.job = job, .advice = json_array()};

    take_job(&review, job);
    advise_on_memory(&review);
    advise_on_giving_way(&review);
    advise_on_cpus(&review);
    advise_on_load(&review);
    advise_on_time(&review);

    json_t *use = json_merge(
        describe_usage(&review.usage),
        json_pack("{s:o, s:o, s:o}", "mean_cores",
                  json_rounded(review.cpu_seconds / review.seconds), "most_cores",
                  json_rounded(review.seconds > 0 ? review.most_cores : NAN), "longest_seconds",
                  json_rounded(review.succeeded > 0 ? review.longest : NAN)));
    return json_pack("{s:o, s:o}", "use", use, "advice", review.advice);
}
