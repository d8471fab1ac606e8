#include "simulator/workload.h"

#include <math.h>

#include "simulator/draw.h"

enum subject {
    TIME,
    USER,
    SHAPE,
    SIZE,
    MEMORY,
    MEMORY_SIZE,
    TIMED,
    MARGIN,
    AFTER,
    IS_DAYTIME,
    LENGTH,
    TASK_LENGTH = LENGTH + 2,
};

static const double MINUTE = 60, HOUR = 3600, DAY = 24 * 3600;
static const uint64_t GIB = 1 << 30;

static const double MEAN_SECONDS = HOUR, JOB_SPREAD = 1.5, LONGEST_MEAN = 12 * HOUR;
static const double TASK_SPREAD = 0.3, LONGEST_TASK = 2; /* times its job's mean */

/* Parts of all jobs. */
static const double SINGLE = 0.45, ARRAYS = 0.2, THREADED = 0.2; /* the rest are gangs */
static const double WITH_MEMORY = 0.3, WITH_TIMEOUT = 0.75, WITH_AFTER = 0.05, IN_DAYTIME = 0.5;

static const double MOST_MARGIN = 5;
enum { LARGEST_ARRAY = 1000, WIDEST_TASK = 32 };

struct machine_spec workload_node(size_t node)
{
    static const unsigned slots[] = {32, 16, 32, 64, 16, 32, 32, 32};
    unsigned own = slots[node % (sizeof slots / sizeof *slots)];

    return (struct machine_spec){.slots = own, .memory = 4 * GIB * own};
}

/* From `least` to `most`, with the chance of over x falling as x to the power of -`tail`. */
static double pareto(double uniform, double least, double most, double tail)
{
    return least * pow(1 - uniform * (1 - pow(least / most, tail)), -1 / tail);
}

static uint32_t power_of_two(double uniform, double least, double most)
{
    return 1U << (unsigned)log2(pareto(uniform, least, 2 * most, 0.5));
}

/* The second user brings half as many jobs as the first, the third a third, and so on. */
static unsigned pick_user(double uniform)
{
    double total = 0;
    unsigned user = 0;

    for (unsigned each = 1; each <= WORKLOAD_USERS; each++)
        total += 1.0 / each;
    for (double sum = 1; sum < uniform * total && user + 1 < WORKLOAD_USERS;)
        sum += 1.0 / (++user + 1);
    return user;
}

/* People ask for round times. */
static double round_up(double seconds)
{
    double unit = seconds > 2 * HOUR ? HOUR : 10 * MINUTE;

    return ceil(seconds / unit) * unit;
}

static struct arrival make_job(const struct workload *workload, uint64_t item, double all_slots)
{
    double uniform[LENGTH];

    for (unsigned subject = 0; subject < LENGTH; subject++)
        uniform[subject] = draw_uniform(workload->seed, subject, item, 0);

    double length = MEAN_SECONDS * draw_log_normal(workload->seed, LENGTH, item, 0, JOB_SPREAD);
    struct arrival job = {.time = uniform[TIME] * workload->days * DAY,
                          .user = pick_user(uniform[USER]),
                          .tasks = 1,
                          .cpus = 1,
                          .seconds = fmin(length, LONGEST_MEAN),
                          .after_last = uniform[AFTER] < WITH_AFTER};

    if (uniform[IS_DAYTIME] < IN_DAYTIME)
        job.time = floor(job.time / DAY) * DAY + 9 * HOUR + fmod(job.time, DAY) / 3;
    job.gang = uniform[SHAPE] >= SINGLE + ARRAYS + THREADED;
    if (job.gang)
        job.tasks = power_of_two(uniform[SIZE], 8, all_slots / 2);
    else if (uniform[SHAPE] >= SINGLE + ARRAYS)
        job.cpus = power_of_two(uniform[SIZE], 2, WIDEST_TASK);
    else if (uniform[SHAPE] >= SINGLE)
        job.tasks = (uint32_t)pareto(uniform[SIZE], 10, LARGEST_ARRAY, 0.7);
    if (!job.gang && uniform[MEMORY] < WITH_MEMORY)
        job.memory = (GIB << (unsigned)(4 * uniform[MEMORY_SIZE])) / 2 * job.cpus * 3 / 2;
    if (uniform[TIMED] < WITH_TIMEOUT)
        job.timeout = round_up(job.seconds * LONGEST_TASK * pow(MOST_MARGIN, uniform[MARGIN]));
    return job;
}

static int by_time(const void *left, const void *right)
{
    const struct arrival *a = left, *b = right;

    return (a->time > b->time) - (a->time < b->time);
}

int workload_make(const struct workload *workload, arrivals *jobs)
{
    double slots = 0;

    for (size_t node = 0; node < workload->nodes; node++)
        slots += workload_node(node).slots;
    for (double work = 0; work < workload->load * slots * workload->days * DAY;) {
        struct arrival job = make_job(workload, jobs->count, slots);

        if (array_push(jobs, job) < 0)
            return -1;
        work += job.seconds * job.tasks * job.cpus;
    }
    array_sort(jobs, by_time);
    return 0;
}

double workload_task_seconds(const struct workload *workload, const arrivals *jobs, size_t job,
                             uint32_t task)
{
    const struct arrival *arrival = &jobs->items[job];

    if (arrival->gang)
        return arrival->seconds;
    return arrival->seconds *
           fmin(draw_log_normal(workload->seed, TASK_LENGTH, job, task, TASK_SPREAD), LONGEST_TASK);
}
