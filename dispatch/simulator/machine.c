#include "simulator/machine.h"

#include <math.h>
#include <string.h>

/* Over the rounding of a clock that has run for a year. */
static const double MOMENT = 1e-7;

/* A worker gives back a task that it was sent ahead after this long. */
static const double PATIENCE_SECONDS = 0.2;

/* A task that gives way should make room for this much more of the others' growth. */
static const double RELIEF_SECONDS = 0.5;

static double cores_of(const struct behaviour *behaviour)
{
    return behaviour->threads * (1 - behaviour->waiting);
}

void machine_catch_up(struct machine *machine, double now)
{
    double span = now - machine->time;

    ARRAY_EACH (process, &machine->processes) {
        if (!process->running)
            continue;
        process->done += span * process->rate;
        if (machine->paused)
            process->since += span;
        else if (machine->cpu_share < 1)
            process->wait_seconds += span * process->rate * cores_of(&process->behaviour) /
                                     machine->spec.speed * (1 / machine->cpu_share - 1);
    }
    machine->time = now;
}

struct process *machine_find(const struct machine *machine, uint64_t attempt)
{
    ARRAY_EACH (process, &machine->processes)
        if (process->attempt == attempt)
            return process;
    return NULL;
}

struct process *machine_start_next(struct machine *machine)
{
    ARRAY_EACH (process, &machine->processes) {
        if (process->running ||
            (!process->at_once && machine->busy_slots + process->slots > machine->spec.slots))
            continue;
        process->running = true;
        process->since = machine->time;
        machine->busy_slots += process->slots;
        return process;
    }
    return NULL;
}

void machine_remove(struct machine *machine, struct process *process)
{
    const struct process *last = &machine->processes.items[--machine->processes.count];

    if (process->running)
        machine->busy_slots -= process->slots;
    memmove(process, process + 1, (size_t)(last - process) * sizeof *process);
}

static double deadline_of(const struct process *process)
{
    return process->since + (process->running ? process->time_limit : PATIENCE_SECONDS);
}

bool process_is_done(const struct process *process)
{
    return process->running && process->done + MOMENT >= process->behaviour.seconds;
}

bool process_is_over(const struct machine *machine, const struct process *process)
{
    return process_is_done(process) || machine->time >= deadline_of(process);
}

double process_cpu_seconds(const struct machine *machine, const struct process *process)
{
    return process->done * cores_of(&process->behaviour) / machine->spec.speed;
}

/* ---- Memory ---- */

static bool grows(const struct process *process)
{
    return process->running && process->done < process->behaviour.grows_for;
}

double process_memory(const struct process *process)
{
    if (grows(process))
        return process->behaviour.memory * process->done / process->behaviour.grows_for;
    return process->running ? process->behaviour.memory : 0;
}

struct memory_use {
    double held, free; /* bytes */
    double growth;     /* a second */
};

static struct memory_use memory_use_of(const struct machine *machine)
{
    struct memory_use use = {0};

    ARRAY_EACH (process, &machine->processes) {
        use.held += process_memory(process);
        if (grows(process))
            use.growth += process->rate * process->behaviour.memory / process->behaviour.grows_for;
    }
    use.free = (double)machine->spec.memory - machine->foreign_memory - use.held;
    return use;
}

static bool goes_first(const struct process *one, const struct process *other, double enough)
{
    double bytes = process_memory(one), others = process_memory(other);
    bool other_is_within = others <= (double)other->requested_memory;

    if ((bytes <= (double)one->requested_memory) != other_is_within)
        return other_is_within;
    if (fmin(bytes, others) >= enough && one->reruns != other->reruns)
        return one->reruns;
    if (fmin(bytes, others) >= enough && one->reruns && one->since != other->since)
        return one->since > other->since;
    return bytes > others;
}

struct process *machine_must_give_way(const struct machine *machine)
{
    struct memory_use use = memory_use_of(machine);
    struct process *chosen = NULL;

    if (use.held == 0 || use.free >= use.growth * MOMENT)
        return NULL;
    ARRAY_EACH (process, &machine->processes)
        if (process_memory(process) > 0 &&
            (!chosen || goes_first(process, chosen, use.growth * RELIEF_SECONDS - use.free)))
            chosen = process;
    return chosen;
}

/* ---- CPUs ---- */

static double rate_at(const struct machine *machine, const struct process *process, double share)
{
    const struct behaviour *behaviour = &process->behaviour;
    double pace = machine->spec.speed * share;

    if (!process->running || machine->paused)
        return 0;
    if (behaviour->waiting == 0)
        return pace;
    return 1 / ((1 - behaviour->waiting) / pace +
                behaviour->waiting * (1 + behaviour->uses_server * machine->server_delay));
}

static double cores_used_at(const struct machine *machine, double share)
{
    double cores = machine->foreign_threads * share;

    ARRAY_EACH (process, &machine->processes)
        cores +=
            rate_at(machine, process, share) * cores_of(&process->behaviour) / machine->spec.speed;
    return cores;
}

/* The less CPU a task gets, the more of its time it is runnable. Hence the bisection. */
static double cpu_share_of(const struct machine *machine)
{
    double threads = machine->foreign_threads, enough = 0, too_much = 1;
    bool some_wait = false;

    ARRAY_EACH (process, &machine->processes) {
        threads += process->running ? process->behaviour.threads : 0;
        some_wait |= process->behaviour.waiting > 0;
    }
    if (threads <= machine->spec.cores)
        return 1;
    if (!some_wait)
        return machine->spec.cores / threads;
    if (cores_used_at(machine, 1) <= machine->spec.cores)
        return 1;
    while (too_much - enough > 1e-3 * too_much) {
        double share = (enough + too_much) / 2;

        *(cores_used_at(machine, share) > machine->spec.cores ? &too_much : &enough) = share;
    }
    return enough;
}

static double earlier(double one, double other)
{
    return one < other ? one : other;
}

double machine_share_out(struct machine *machine)
{
    double next = INFINITY;
    bool some_grow = false;

    machine->cpu_share = cpu_share_of(machine);
    ARRAY_EACH (process, &machine->processes) {
        process->rate = rate_at(machine, process, machine->cpu_share);
        next = earlier(next, process->report_at);
        if (!process->running || !machine->paused)
            next = earlier(next, deadline_of(process));
        if (process->rate > 0)
            next = earlier(next, machine->time +
                                     (process->behaviour.seconds - process->done) / process->rate);
        some_grow |= process->behaviour.memory > 0;
    }
    if (!some_grow)
        return next;

    struct memory_use use = memory_use_of(machine);
    if (use.held > 0 && use.free < 0)
        return machine->time;
    return use.growth > 0 ? earlier(next, machine->time + fmax(use.free / use.growth, MOMENT))
                          : next;
}
