#include "collect/census.h"

#include <stdlib.h>

#include "collect/foreign_memory.h"
#include "collect/ownership.h"
#include "collect/processes.h"
#include "collect/task_meter.h"
#include "collect/threads.h"

enum { EARLY_CHECKS = 3, GROUPS_EVERY_SECONDS = 5, SLEEPERS_GROUPS_EVERY_SECONDS = 60 };

struct census {
    const struct config *config;
    struct processes *processes;
    struct task_meter *meter;
    struct thread_counter threads;
    double taken;
};

/* A process mostly changes its groups as it starts, and else seldom. */
static void check_groups(const struct census *census, const struct census_scope *scope,
                         struct process *process)
{
    const char *proc_root = census->config->roots.proc;
    struct membership *groups = &process->groups;
    bool has_run = process->cpu_seconds != groups->cpu_seconds_then;
    double every = !has_run                        ? SLEEPERS_GROUPS_EVERY_SECONDS
                   : groups->checks < EARLY_CHECKS ? 0
                                                   : GROUPS_EVERY_SECONDS;

    if (groups->checks == 0 || census->taken - groups->checked >= every) {
        *groups = (struct membership){
            .cpu = !scope->cpu_group || cgroup_holds(proc_root, scope->cpu_group, process->id),
            .memory =
                !scope->memory_group || cgroup_holds(proc_root, scope->memory_group, process->id),
            .checks = groups->checks + 1,
            .checked = census->taken,
            .cpu_seconds_then = process->cpu_seconds,
        };
    }
}

int census_take(struct census *census, const struct census_scope *scope, double now,
                struct census_result *result)
{
    struct processes *processes = census->processes;
    double elapsed = now - census->taken;

    if (processes_update(processes, scope->newest_id) < 0)
        return -1;
    census->taken = now;
    census->threads.elapsed = elapsed;
    census->threads.cpus = scope->cpus;
    census->threads.runnable_per_cpu = scope->runnable_per_cpu;
    threads_begin(&census->threads);

    *result = (struct census_result){.foreign_bytes = scope->bytes_in_use,
                                     .partial = !scope->cpu_group && !scope->cpus};
    PROCESSES_EACH (process, processes) {
        result->partial &= !process->state.is_kernel;
        if (!process->state.is_kernel)
            check_groups(census, scope, process);
    }
    if (ownership_mark(processes, census->config)) {
        result->foreign_bytes = foreign_memory_count(processes, census->config->roots.proc, scope);
        task_meter_run(census->meter, elapsed);
    }

    pid_t self = processes_self(processes);
    PROCESSES_EACH (process, processes) {
        if (process->state.is_kernel || process->id == self || !process->groups.cpu)
            continue;
        if (!process->worker)
            result->foreign_runnable += threads_count_runnable(&census->threads, process);
        else if (result->partial)
            result->own_runnable += threads_count_runnable(&census->threads, process);
    }
    return 0;
}

struct census *census_create(const struct collect_settings *settings)
{
    const struct roots *roots = &settings->config->roots;
    struct census *census = malloc(sizeof *census);

    if (!census)
        return NULL;
    *census = (struct census){
        .config = settings->config,
        .processes = processes_create(roots->proc),
        .threads = {.proc_root = roots->proc, .allowance = THREADS_ALLOWANCE},
    };
    if (census->processes &&
        (census->meter = task_meter_create(settings->base, roots, census->processes)))
        return census;
    census_destroy(census);
    return NULL;
}

void census_destroy(struct census *census)
{
    if (!census)
        return;
    task_meter_destroy(census->meter);
    processes_destroy(census->processes);
    free(census);
}
