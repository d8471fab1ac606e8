#include "collect/threads.h"

#include <dirent.h>
#include <stdlib.h>

#include "base/file.h"
#include "collect/kernel_file.h"

enum { FEW_THREADS = 8, SAMPLE_SIZE = 8 };

/* What has used less CPU than this since the last census is no load, even if we happen to catch it
 * awake. */
static const double NOTABLE_SECONDS = 0.001;

/* The threads outside a sample have got busy when their use has doubled, by more than these. The
 * second allows for clocks that are read at different moments. */
static const double BUSY_CORES = 0.005, BUSY_PART_OF_PROCESS = 0.05;

struct thread_times {
    pid_t id;
    double ran, waited; /* seconds on a CPU, and in the queue for one */
};

struct thread_sample {
    struct thread_times threads[SAMPLE_SIZE];
    unsigned count;
    double part_on_our_cpus;
    double usual_cores_outside; /* the least that the other threads have used since the search */
};

static bool on_our_cpus(const struct thread_counter *counter, const struct process_state *state)
{
    return !counter->cpus || CPU_ISSET(state->cpu, counter->cpus);
}

static bool read_times(const struct thread_counter *counter, const struct process *process,
                       struct thread_times *thread)
{
    char text[96];
    const char *next = kernel_peek(text, sizeof text, "%s/%d/task/%d/schedstat", counter->proc_root,
                                   process->id, thread->id);

    thread->ran = (double)kernel_count(&next) / 1e9;
    thread->waited = (double)kernel_count(&next) / 1e9;
    return text[0];
}

static void add_to_sample(const struct thread_counter *counter, const struct process *process,
                          struct thread_sample *sample, pid_t id)
{
    struct thread_times thread = {.id = id};

    if (sample->count < SAMPLE_SIZE && read_times(counter, process, &thread))
        sample->threads[sample->count++] = thread;
}

/* Reads every thread, and counts the runnable. They become the `sample`, unless that is NULL. */
static unsigned search(const struct thread_counter *counter, const struct process *process,
                       struct thread_sample *sample)
{
    char path[PATH_MAX];
    unsigned ours = 0, all = 0;
    DIR *threads = file_path(path, NULL, "%s/%d/task", counter->proc_root, process->id) == 0
                       ? opendir(path)
                       : NULL;

    if (!threads)
        return 0;
    for (const struct dirent *entry; (entry = readdir(threads));) {
        const char *name = entry->d_name;
        pid_t id = (pid_t)kernel_count(&name);
        struct process_state state;

        if (id == 0 || !process_read_thread(counter->proc_root, process->id, id, &state) ||
            !state.runnable)
            continue;
        all++;
        ours += on_our_cpus(counter, &state);
        if (sample)
            add_to_sample(counter, process, sample, id);
    }
    closedir(threads);
    if (sample && all > 0)
        sample->part_on_our_cpus = (double)ours / all;
    return ours;
}

/* Sums the sample's times since they were last read. A thread that has ended, or has not run,
 * leaves it, unless it is still waiting for a CPU. */
static struct thread_times follow(const struct thread_counter *counter,
                                  const struct process *process, struct thread_sample *sample)
{
    struct thread_times sum = {0};
    unsigned kept = 0;

    for (unsigned i = 0; i < sample->count; i++) {
        struct thread_times before = sample->threads[i], now = before;
        struct process_state state;

        if (!read_times(counter, process, &now) || now.ran < before.ran)
            continue;
        if (now.ran == before.ran &&
            !(process_read_thread(counter->proc_root, process->id, now.id, &state) &&
              state.runnable))
            continue;
        sum.ran += now.ran - before.ran;
        sum.waited += now.waited - before.waited;
        sample->threads[kept++] = now;
    }
    sample->count = kept;
    return sum;
}

static double estimate(struct thread_counter *counter, struct process *process)
{
    struct thread_sample fresh = {.part_on_our_cpus = on_our_cpus(counter, &process->state)};

    if (!process->sample && (process->sample = malloc(sizeof fresh)))
        *process->sample = fresh;

    struct thread_sample *sample = process->sample ? process->sample : &fresh;
    struct thread_times sampled = follow(counter, process, sample);
    double cores = process->recent_seconds / counter->elapsed;
    double outside = fmax(cores - sampled.ran / counter->elapsed, 0);
    double rise = outside - 2 * sample->usual_cores_outside;

    /* A full sample that still runs is as good as a new one. */
    bool urgent = sample->count < SAMPLE_SIZE && rise > BUSY_CORES + BUSY_PART_OF_PROCESS * cores;
    if ((urgent || process->id > counter->last_turn) &&
        allowance_permits(&counter->allowance, urgent)) {
        if (!urgent)
            counter->last_turn = process->id;
        counter->allowance.spent += process->state.threads;
        *sample = fresh;
        sample->usual_cores_outside = outside;
        return search(counter, process, sample);
    }
    sample->usual_cores_outside = fmin(sample->usual_cores_outside, outside);

    double stretch = sampled.ran >= NOTABLE_SECONDS ? 1 + sampled.waited / sampled.ran
                                                    : fmax(counter->runnable_per_cpu, 1);
    return fmin(cores * stretch, process->state.threads) * sample->part_on_our_cpus;
}

void threads_begin(struct thread_counter *counter)
{
    /* Nobody has taken a turn, so all have had theirs. */
    if (allowance_permits(&counter->allowance, false))
        counter->last_turn = 0;
    allowance_grow(&counter->allowance, counter->elapsed);
}

double threads_count_runnable(struct thread_counter *counter, struct process *process)
{
    bool is_small = process->state.threads <= FEW_THREADS;

    /* Without a clock we have only ticks, which are too coarse to rule a small process out. */
    if (process->recent_seconds < NOTABLE_SECONDS && (process->has_clock || !is_small)) {
        if (process->sample)
            process->sample->usual_cores_outside = 0;
        return 0;
    }
    if (process->state.threads <= 1)
        return process->state.runnable && on_our_cpus(counter, &process->state);
    if (is_small)
        return search(counter, process, NULL);
    return isnan(process->recent_seconds) || counter->elapsed <= 0 ? 0 : estimate(counter, process);
}
