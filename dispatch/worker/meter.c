#include "worker/meter.h"

#include <math.h>

#include "base/clock.h"
#include "base/loop.h"
#include "base/offload.h"

/* The part of a core that one task's samples may take: as a rule, and while it is young or memory
 * is shrinking. */
static const double USUAL_SHARE = 0.01, HURRIED_SHARE = 0.05;
static const double STEADY_AFTER_SECONDS = 10, LONGEST_SILENCE = 10, RETRY_SECONDS = 0.005;
enum { MOST_AT_ONCE = 16, LEAST_GROWTH = 16 << 20 };

struct meter {
    struct worker *worker;
    meter_handler *sampled; /* NULL once it is destroyed, while a sample is under way */
    void *context;
    struct orphans *orphans;
    const struct tree *tree; /* NULL until the task runs */
    pid_t first;             /* 0 once it is reaped */
    bool is_auto;
    struct usage usage;

    double started;   /* moved on by each pause */
    double paused_at; /* or 0 */

    struct event *timer;
    double timer_at, sampled_at, report_at; /* on the monotonic clock */
    struct {
        double seconds, cpu_seconds, cores, memory;
        struct gpu_sample gpu;
    } reported;

    /* While `sampling`, the sampler is its thread's. */
    bool sampling;
    struct spent reaped_before;
    struct sampler sampler;
};

double meter_seconds(const struct meter *meter)
{
    return (meter->paused_at > 0 ? meter->paused_at : clock_monotonic()) - meter->started;
}

void meter_set_paused(struct meter *meter, bool paused)
{
    meter->started = clock_monotonic() - meter_seconds(meter);
    meter->paused_at = paused ? clock_monotonic() : 0;
}

struct usage *meter_usage(struct meter *meter)
{
    return &meter->usage;
}

static void sample_at(struct meter *meter, double time)
{
    meter->timer_at = time;
    loop_after(meter->timer, time - clock_monotonic());
}

static double seconds_to_next_report(double age, bool steady)
{
    static const double EARLY_AGES[] = {0.1, 0.2, 0.35, 0.5, 0.75, 1}, LEAST_GAP = 0.05;

    for (size_t i = 0; i < sizeof EARLY_AGES / sizeof *EARLY_AGES; i++)
        if (age + LEAST_GAP < EARLY_AGES[i])
            return EARLY_AGES[i] - age;
    return steady && age > STEADY_AFTER_SECONDS ? 2 : 1;
}

static bool gpus_are_steady(struct gpu_sample now, struct gpu_sample before)
{
    return now.gpus == before.gpus && fabs(now.use - before.use) <= 0.1 &&
           fabs(now.memory - before.memory) <= 0.05 * now.memory;
}

/* Returns whether the head is to hear of this sample. Of a steady task it needs few, but it packs
 * and moves the tasks of --auto by their first seconds. */
static bool judge_sample(struct meter *meter)
{
    const struct usage *usage = &meter->usage;
    double age = usage->seconds, span = age - meter->reported.seconds;
    double cores = span > 0 ? (usage->spent.cpu_seconds - meter->reported.cpu_seconds) / span : 0;
    bool steady = fabs(cores - meter->reported.cores) <= 0.1 * fmax(cores, 0.1) &&
                  fabs(usage->memory - meter->reported.memory) <= 0.05 * usage->memory &&
                  gpus_are_steady(usage->gpu, meter->reported.gpu);
    double pause = meter->paused_at > 0 ? 1 : seconds_to_next_report(age, steady);

    meter->report_at = meter->sampled_at + fmax(pause, usage->sample.cost / USUAL_SHARE);
    if (steady && span < fmin(2 * meter->reported.seconds, LONGEST_SILENCE) &&
        !(meter->is_auto && age < STEADY_AFTER_SECONDS))
        return false;
    meter->reported.seconds = age;
    meter->reported.cpu_seconds = usage->spent.cpu_seconds;
    meter->reported.cores = cores;
    meter->reported.memory = usage->memory;
    meter->reported.gpu = usage->gpu;
    return true;
}

static void meter_free(struct meter *meter)
{
    sampler_release(&meter->sampler);
    free(meter);
}

static void take_sample(void *context)
{
    struct meter *meter = context;

    sampler_take(&meter->sampler);
}

static void on_sampled(void *context, bool ran)
{
    struct meter *meter = context;
    struct usage *usage = &meter->usage;

    meter->sampling = false;
    meter->worker->samples--;
    if (!meter->sampled) {
        meter_free(meter);
        return;
    }
    if (!ran || meter->worker->stopping)
        return;
    meter->sampled_at = clock_monotonic();

    /* Rates over a tenth of a second would be wrong by the time that the loop took to get here. */
    double delay = meter->paused_at > 0 ? 0 : meter->sampled_at - meter->sampler.sample.taken_at;
    usage_take_sample(usage, &meter->sampler.sample, meter->reaped_before,
                      fmax(meter_seconds(meter) - delay, usage->seconds));

    double growth = usage->memory - meter->reported.memory;
    bool is_news = (meter->timer_at >= meter->report_at ||
                    growth > fmax(LEAST_GROWTH, meter->reported.memory / 4)) &&
                   judge_sample(meter);
    sample_at(meter, meter->report_at);
    meter->sampled(meter->context, is_news);
}

static void on_timer(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct meter *meter = context;
    struct worker *worker = meter->worker;

    meter->sampler.first = meter->first;
    meter->reaped_before = meter->usage.reaped;
    orphans_list(meter->orphans, meter->tree, &meter->sampler.orphans);
    meter->sampling = worker->samples < MOST_AT_ONCE &&
                      offload_submit(worker->offload, take_sample, on_sampled, meter) == 0;
    worker->samples += meter->sampling;
    if (!meter->sampling)
        loop_after(meter->timer, RETRY_SECONDS);
}

void meter_hurry(struct meter *meter)
{
    double earliest = meter->sampled_at + meter->usage.sample.cost / HURRIED_SHARE;

    if (meter->tree && !meter->sampling && earliest < meter->timer_at)
        sample_at(meter, earliest);
}

void meter_follow(struct meter *meter, pid_t first, struct orphans *orphans,
                  const struct tree *tree)
{
    meter->first = first;
    meter->orphans = orphans;
    meter->tree = tree;
    meter->report_at = clock_monotonic() + seconds_to_next_report(meter_seconds(meter), false);
    sample_at(meter, meter->report_at);
}

void meter_take_remains(struct meter *meter, const struct remains *remains, bool is_first)
{
    if (is_first)
        meter->first = 0;
    usage_take_remains(&meter->usage, remains, is_first);
}

struct meter *meter_create(struct worker *worker, struct group *group, bool is_auto,
                           meter_handler *sampled, void *context)
{
    struct meter *meter = malloc(sizeof *meter);

    if (!meter)
        return NULL;
    *meter = (struct meter){.worker = worker,
                            .is_auto = is_auto,
                            .sampled = sampled,
                            .context = context,
                            .usage.group = group,
                            .started = clock_monotonic(),
                            .timer = evtimer_new(worker->base, on_timer, meter),
                            .sampler.memory_is_known = group != NULL};
    if (meter->timer)
        return meter;
    free(meter);
    return NULL;
}

void meter_destroy(struct meter *meter)
{
    if (!meter)
        return;
    loop_free_event(meter->timer);
    usage_release(&meter->usage);
    meter->sampled = NULL;
    if (!meter->sampling)
        meter_free(meter);
}
