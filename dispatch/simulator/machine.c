#include "simulator/machine.h"

#include <math.h>
#include <string.h>

/* Over the rounding of a clock that has run for a year. */
static const double MOMENT = 1e-7;

/* A worker gives back a task that it was sent ahead after this long. */
static const double PATIENCE_SECONDS = 0.2;

static double rate_of(const struct machine *machine)
{
    double threads = machine->own_threads + machine->foreign_threads;

    return machine->spec.speed *
           (threads > machine->spec.cores ? machine->spec.cores / threads : 1);
}

void machine_catch_up(struct machine *machine, double now)
{
    double work = (now - machine->time) * rate_of(machine);

    ARRAY_EACH (process, &machine->processes)
        if (process->running)
            process->done += work;
    machine->time = now;
}

struct process *machine_find(const struct machine *machine, uint64_t attempt)
{
    ARRAY_EACH (process, &machine->processes)
        if (process->attempt == attempt)
            return process;
    return NULL;
}

const struct process *machine_start_next(struct machine *machine)
{
    ARRAY_EACH (process, &machine->processes) {
        if (process->running || machine->busy_slots + process->slots > machine->spec.slots)
            continue;
        process->running = true;
        process->since = machine->time;
        machine->busy_slots += process->slots;
        machine->own_threads += process->behaviour.threads;
        return process;
    }
    return NULL;
}

void machine_remove(struct machine *machine, struct process *process)
{
    const struct process *last = &machine->processes.items[--machine->processes.count];

    if (process->running) {
        machine->busy_slots -= process->slots;
        machine->own_threads -= process->behaviour.threads;
    }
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

double machine_next_end(const struct machine *machine)
{
    double least_work = INFINITY, deadline = INFINITY;

    ARRAY_EACH (process, &machine->processes) {
        if (process->running && process->behaviour.seconds - process->done < least_work)
            least_work = process->behaviour.seconds - process->done;
        if (deadline_of(process) < deadline)
            deadline = deadline_of(process);
    }
    return fmin(deadline, machine->time + least_work / rate_of(machine));
}
