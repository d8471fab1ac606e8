#include "simulator/month.h"

#include <math.h>
#include <stdio.h>

#include "simulator/simulator.h"

struct run {
    const struct workload *workload;
    arrivals jobs; /* a job's id is its place here, from 1 */
    uint64_t *predecessors;
    struct simulator *simulator;

    /* Since the plan last rested. */
    double since, busy;
    bool work_waits;

    double waited_seconds, busy_waited_seconds, busy_seconds;
};

static struct behaviour behave(void *context, const struct attempt *attempt)
{
    const struct run *run = context;

    return (struct behaviour){.seconds = workload_task_seconds(
                                  run->workload, &run->jobs, attempt->job->id - 1, attempt->index)};
}

static bool some_task_waits(const struct state *state)
{
    size_t cursor = job_index_seek(&state->jobs.all, UINT64_MAX);

    for (const struct job *job; (job = job_index_previous(&state->jobs.all, &cursor));)
        if (job->phase != PHASE_BLOCKED && job_waiting(job) > 0)
            return true;
    return false;
}

static double last_arrival(const struct run *run)
{
    return run->jobs.items[run->jobs.count - 1].time;
}

static void measure(void *context)
{
    struct run *run = context;
    const struct state *state = simulator_state(run->simulator);
    double seconds = fmax(fmin(state->now, last_arrival(run)) - run->since, 0);

    run->busy_seconds += seconds * run->busy;
    run->waited_seconds += seconds * run->work_waits;
    run->busy_waited_seconds += seconds * run->work_waits * run->busy;

    run->since = state->now;
    run->busy = 1 - (double)state->nodes.free_slots / (double)state->nodes.slots;
    run->work_waits = some_task_waits(state);
}

static int run_jobs(struct run *run)
{
    uint64_t last_jobs[WORKLOAD_USERS] = {0};

    for (size_t node = 0; node < run->workload->nodes; node++)
        if (simulator_add_node(run->simulator, workload_node(node)) < 0)
            return -1;
    ARRAY_EACH (job, &run->jobs) {
        uint64_t *last = &last_jobs[job->user], after = job->after_last ? *last : 0;
        Pb__JobSpec spec = {.kind = job->gang ? JOB_GANG : JOB_BATCH,
                            .cpus = job->cpus,
                            .memory = job->memory,
                            .timeout = job->timeout,
                            .n_after = after > 0,
                            .after = &after};
        char user[16];

        snprintf(user, sizeof user, "user%u", job->user + 1);
        if (simulator_run_until(run->simulator, job->time) < 0 ||
            !(*last = simulator_submit(run->simulator, user, spec, job->tasks, NULL)))
            return -1;
        run->predecessors[*last - 1] = after;
    }
    return simulator_finish(run->simulator);
}

static size_t width_of(const struct arrival *job)
{
    uint32_t slots = job->gang ? job->tasks * job->cpus : job->cpus;

    return (size_t)(slots > 1) + (slots > 8) + (slots > 32) + (slots > 128);
}

static double ready_at(const struct run *run, size_t job)
{
    uint64_t after = run->predecessors[job];

    return fmax(simulator_history(run->simulator, job + 1)->submitted,
                after ? simulator_history(run->simulator, after)->ended : 0);
}

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

/* `seconds` has room for every job. */
static struct waits waits_of(const struct run *run, size_t width, double *seconds)
{
    double earlier_started[WORKLOAD_USERS] = {0};
    struct waits waits = {0};

    for (size_t job = 0; job < run->jobs.count; job++) {
        double *earlier = &earlier_started[run->jobs.items[job].user];
        double started = simulator_history(run->simulator, job + 1)->started;

        if (width_of(&run->jobs.items[job]) == width) {
            seconds[waits.jobs++] = started - ready_at(run, job);
            waits.longest_as_oldest =
                fmax(waits.longest_as_oldest, started - fmax(ready_at(run, job), *earlier));
        }
        /* One that is blocked is not in line, so it is no excuse for those after it. */
        if (!run->predecessors[job])
            *earlier = fmax(*earlier, started);
    }
    if (waits.jobs > 0) {
        qsort(seconds, waits.jobs, sizeof *seconds, by_value);
        waits.median = seconds[waits.jobs / 2];
        waits.longest = seconds[waits.jobs - 1];
    }
    return waits;
}

static int sum_up(const struct run *run, struct month *month)
{
    double *seconds = calloc(run->jobs.count, sizeof *seconds);

    if (!seconds)
        return -1;
    *month = (struct month){
        .jobs = run->jobs.count,
        .work_waited = run->waited_seconds / last_arrival(run),
        .busy_while_waiting =
            run->waited_seconds > 0 ? run->busy_waited_seconds / run->waited_seconds : 1,
        .busy = run->busy_seconds / last_arrival(run)};
    for (size_t job = 0; job < run->jobs.count; job++) {
        month->tasks += run->jobs.items[job].tasks;
        month->succeeded += simulator_history(run->simulator, job + 1)->verdict == JOB_DONE;
    }
    for (size_t width = 0; width < MONTH_WIDTHS; width++)
        month->waits[width] = waits_of(run, width, seconds);
    free(seconds);
    return 0;
}

int month_simulate(const struct workload *workload, double sweep_seconds, struct month *month)
{
    struct run run = {.workload = workload};
    struct simulator_settings settings = {
        .sweep_seconds = sweep_seconds, .behave = behave, .rested = measure, .context = &run};
    int status = -1;

    if (workload_make(workload, &run.jobs) == 0 &&
        (run.predecessors = calloc(run.jobs.count, sizeof *run.predecessors)) &&
        (run.simulator = simulator_create(&settings)) && run_jobs(&run) == 0)
        status = sum_up(&run, month);
    simulator_destroy(run.simulator);
    free(run.predecessors);
    array_release(&run.jobs);
    return status;
}
