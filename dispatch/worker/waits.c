#include "worker/waits.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/hash.h"
#include "worker/figures.h"

struct thread {
    pid_t id, process;
    unsigned round;
    struct thread_times counted;

    /* While it stays runnable without once going to sleep, all its time is either CPU or wait. */
    double sleeps;  /* how often it had slept when that stretch began; NaN outside one */
    double elapsed; /* the clock, less its CPU time and its wait, at that time */
    UT_hash_handle hh;
};

struct thread_times thread_times_parse(const char *schedstat)
{
    char *rest;
    double cpu = strtod(schedstat, &rest);

    return (struct thread_times){cpu / 1e9, strtod(rest, NULL) / 1e9};
}

static struct thread *find(const struct waits *waits, pid_t id)
{
    struct thread *thread;

    HASH_FIND(hh, waits->threads, &id, sizeof id, thread);
    return thread;
}

static struct thread *find_or_add(struct waits *waits, pid_t process, pid_t id)
{
    struct thread *thread = find(waits, id);

    if (thread || !(thread = malloc(sizeof *thread)))
        return thread;
    *thread = (struct thread){.id = id, .process = process, .sleeps = NAN};
    HASH_ADD(hh, waits->threads, id, sizeof id, thread);
    if (!HASH_ADD_FAILED(thread))
        return thread;
    free(thread);
    return NULL;
}

static const char *read_entry(int folder, pid_t id, const char *name, char text[FIGURES_SIZE])
{
    char path[32];

    snprintf(path, sizeof path, "%d/%s", id, name);
    return figures_read(folder, path, text);
}

void waits_read(struct waits *waits, int folder, pid_t process, pid_t id)
{
    char text[FIGURES_SIZE];
    struct thread_times times = thread_times_parse(read_entry(folder, id, "schedstat", text));
    double now = clock_monotonic();
    struct thread *thread = text[0] ? find_or_add(waits, process, id) : NULL;

    if (!thread)
        return;
    if (times.cpu_seconds < thread->counted.cpu_seconds) /* another thread has got its number */
        thread->counted = (struct thread_times){0};

    const char *state = figures_find(read_entry(folder, id, "status", text), "State:\t");
    bool runnable = state && *state == 'R';
    double sleeps = runnable ? figures_number(text, "voluntary_ctxt_switches:") : NAN;
    times.wait_seconds = fmax(times.wait_seconds, thread->counted.wait_seconds);
    if (sleeps == thread->sleeps)
        times.wait_seconds = fmax(times.wait_seconds, now - thread->elapsed - times.cpu_seconds);
    else
        thread->elapsed = now - times.cpu_seconds - times.wait_seconds;

    waits->runnable += runnable;
    waits->cpu_seconds += times.cpu_seconds - thread->counted.cpu_seconds;
    waits->wait_seconds += times.wait_seconds - thread->counted.wait_seconds;
    thread->sleeps = sleeps;
    thread->counted = times;
    thread->round = waits->round;
}

void waits_begin_round(struct waits *waits)
{
    waits->round++;
    waits->runnable = 0;
}

static void forget(struct waits *waits, struct thread *thread)
{
    HASH_DEL(waits->threads, thread); // NOLINT(clang-analyzer-unix.Malloc): it misreads uthash
    free(thread);
}

void waits_end_round(struct waits *waits, bool (*was_skipped)(void *context, pid_t process),
                     void *context)
{
    struct thread *thread, *following;

    HASH_ITER (hh, waits->threads, thread, following)
        if (thread->round != waits->round && !was_skipped(context, thread->process))
            forget(waits, thread);
}

struct thread_times waits_of(const struct waits *waits, pid_t id)
{
    const struct thread *thread = find(waits, id);

    return thread ? thread->counted : (struct thread_times){0};
}

void waits_release(struct waits *waits)
{
    struct thread *thread, *following;

    HASH_ITER (hh, waits->threads, thread, following)
        forget(waits, thread);
}
