#include "collect/foreign_memory.h"

#include <math.h>
#include <unistd.h>

static const struct process_memory *resident(struct process *process, const char *proc_root)
{
    if (!process->resident_is_current &&
        process_memory_resident(proc_root, process->id, &process->resident) < 0)
        process->resident = (struct process_memory){0};
    process->resident_is_current = true;
    return &process->resident;
}

/* A forked process may share with its parent as much as the parent has. */
static double least_unshared(struct processes *processes, struct process *process,
                             const char *proc_root)
{
    struct process *parent = process->state.forked ? processes_parent(processes, process) : NULL;
    double inherited = parent ? resident(parent, proc_root)->anonymous : 0;

    return fmax(resident(process, proc_root)->anonymous - inherited, 0);
}

/* Each page that it has copied or added since the fork cost it a fault. */
static double likely_unshared(struct processes *processes, struct process *process,
                              const char *proc_root)
{
    double faulted = (double)process->state.faults * getpagesize();

    return fmax(least_unshared(processes, process, proc_root),
                fmin(faulted, resident(process, proc_root)->anonymous));
}

/* Returns the bytes of the workers themselves. */
static double estimate_tasks(struct processes *processes, const char *proc_root)
{
    double of_workers = 0;

    PROCESSES_EACH (process, processes) {
        struct task_memory *task = &process->task_memory;

        task->is_old = task->processes > 0;
        task->processes = 0;
        task->has_forks = false;
        task->anonymous = task->shared = 0;
    }
    PROCESSES_EACH (process, processes) {
        if (!process->worker || !process->groups.memory)
            continue;

        double unshared = likely_unshared(processes, process, proc_root);
        if (!process->task) {
            of_workers += unshared;
            continue;
        }

        /* The processes of a task mostly map the same shared memory. */
        struct task_memory *task = &process->task->task_memory;
        task->processes++;
        task->has_forks |= process->state.forked;
        task->anonymous += unshared;
        task->shared = fmax(task->shared, resident(process, proc_root)->shared);
    }
    return of_workers;
}

static double measured_and_changed(const struct task_memory *task)
{
    double estimate = task->anonymous + task->shared;

    return estimate >= task->estimate_then ? task->measured + estimate - task->estimate_then
                                           : task->measured * estimate / task->estimate_then;
}

static double least_foreign(struct processes *processes, const char *proc_root)
{
    double bytes = 0;

    PROCESSES_EACH (process, processes) {
        if (!process->worker && process->groups.memory && !process->state.is_kernel)
            bytes += least_unshared(processes, process, proc_root);
    }
    return bytes;
}

double foreign_memory_count(struct processes *processes, const char *proc_root,
                            const struct census_scope *scope)
{
    double own = estimate_tasks(processes, proc_root), shared = 0;
    bool guessed = false;

    PROCESSES_EACH (process, processes) {
        const struct task_memory *task = &process->task_memory;

        if (task->processes == 0)
            continue;
        if (task->processes_then > 0 && !isnan(task->measured)) {
            own += measured_and_changed(task);
            guessed |= task->has_forks && task->anonymous + task->shared > task->estimate_then;
        } else {
            own += task->anonymous;
            shared += task->shared;
            guessed |= task->has_forks;
        }
    }

    /* An estimate may be too high, for tasks that share with each other or that fault the same
     * pages in again and again. That must not hide what others plainly have. */
    double foreign = scope->bytes_in_use - own - fmin(shared, scope->shared_bytes);
    double least = guessed || shared > 0 ? least_foreign(processes, proc_root) : 0;
    return foreign < least ? fmin(least, scope->bytes_in_use) : foreign;
}
