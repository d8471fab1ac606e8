#include "collect/task_meter.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/array.h"
#include "base/cgroup/cgroup.h"
#include "base/offload.h"
#include "collect/allowance.h"

/* In seconds of CPU. */
#define METER_ALLOWANCE ((struct allowance){.per_second = 0.001, .most = 0.5})

/* A task has changed when its estimate has, by more than both of these. */
static const double CHANGE_BYTES = 4 << 20, CHANGE_PART = 0.05;

/* Some changes show in no estimate, such as a file that is written to /dev/shm. */
static const double UNCHANGED_EVERY_SECONDS = 3;

struct task {
    pid_t id;
    ino_t inode;
    bool wanted, done;
    struct task_memory memory;
};

struct member {
    pid_t id;
    pid_t task;
};

/* A copy of all that the thread needs, with tasks and members sorted by id. */
struct round {
    struct task_meter *meter;
    char proc_root[PATH_MAX], sys_root[PATH_MAX];
    ARRAY(struct task) tasks;
    ARRAY(struct member) members;
    double cpu_seconds;
};

struct task_meter {
    const struct roots *roots;
    struct processes *processes;
    struct offload *thread;
    struct allowance allowance;
    double since_full_round;
};

/* For both tasks and members, which begin with their id. */
static int compare_ids(const void *one, const void *other)
{
    return *(const pid_t *)one - *(const pid_t *)other;
}

#define FIND_ID(array, id) \
    bsearch(&(id), (array)->items, (array)->count, ARRAY_ITEM_SIZE(array), compare_ids)

struct group_survey {
    struct round *round;
    ARRAY(pid_t) tasks;
    bool has_others;
};

static void survey_process(void *context, pid_t id)
{
    struct group_survey *survey = context;
    const struct member *member = FIND_ID(&survey->round->members, id);

    survey->has_others |= !member || array_push(&survey->tasks, member->task) < 0;
}

/* An orphan that the worker has adopted looks like a task, so a group may hold several. One of them
 * gets all its bytes. */
static void measure_group(struct round *round, struct task *task, const struct cgroup_place *group)
{
    struct group_survey survey = {.round = round};

    cgroup_each_process(group->folder, survey_process, &survey);

    double bytes = survey.has_others || survey.tasks.count == 0
                       ? NAN
                       : cgroup_memory_in_use(round->proc_root, group->folder, group->unified);
    if (!isnan(bytes)) {
        ARRAY_EACH (id, &survey.tasks) {
            struct task *within = FIND_ID(&round->tasks, *id);

            if (within) {
                within->done = true;
                within->memory.measured = 0;
            }
        }
        task->done = true;
        task->memory.measured = bytes;
    }
    array_release(&survey.tasks);
}

static void add_proportional(const struct round *round, const struct member *member,
                             struct task_memory *task)
{
    struct process_memory memory;

    if (process_memory_proportional(round->proc_root, member->id, &memory) == 0)
        task->measured += memory.anonymous + memory.shared;
    else if (errno != ENOENT && errno != ESRCH)
        task->measured = NAN;
}

static double thread_cpu_seconds(void)
{
    struct timespec used;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static void measure(void *context)
{
    struct round *round = context;
    struct cgroup_place group;
    char surveyed[PATH_MAX] = "";
    double began = thread_cpu_seconds();

    /* Tasks without groups are all in their worker's, which is surveyed once. */
    ARRAY_EACH (task, &round->tasks) {
        if (task->wanted && !task->done &&
            cgroup_find(round->proc_root, round->sys_root, task->id, "memory", &group) == 0 &&
            strlen(group.folder) > group.top && strcmp(group.folder, surveyed) != 0) {
            measure_group(round, task, &group);
            snprintf(surveyed, sizeof surveyed, "%s", group.folder);
        }
    }

    /* With no forks and no shared memory, the estimate is exact. */
    ARRAY_EACH (task, &round->tasks) {
        if (!task->done)
            task->memory.measured = task->memory.has_forks || task->memory.shared > 0 ? 0 : NAN;
    }
    ARRAY_EACH (member, &round->members) {
        struct task *task = FIND_ID(&round->tasks, member->task);

        if (task && task->wanted && !task->done && !isnan(task->memory.measured))
            add_proportional(round, member, &task->memory);
    }
    round->cpu_seconds = thread_cpu_seconds() - began;
}

static void take_results(struct task_meter *meter, const struct round *round)
{
    meter->allowance.spent += round->cpu_seconds;
    ARRAY_EACH (task, &round->tasks) {
        struct process *process = processes_find(meter->processes, task->id);

        if (!process || process->inode != task->inode || !(task->wanted || task->done))
            continue;
        process->task_memory.measured = task->memory.measured;
        process->task_memory.processes_then = task->memory.processes;
        process->task_memory.estimate_then = task->memory.anonymous + task->memory.shared;
    }
}

static void on_measured(void *context, bool ran)
{
    struct round *round = context;

    if (ran)
        take_results(round->meter, round);
    array_release(&round->tasks);
    array_release(&round->members);
    free(round);
}

static bool has_changed(const struct task_memory *task)
{
    double change = fabs(task->anonymous + task->shared - task->estimate_then);

    return task->processes != task->processes_then ||
           change > fmax(CHANGE_BYTES, CHANGE_PART * task->estimate_then);
}

/* A task that is gone within a second or two is not worth it. */
static bool is_wanted(const struct task_memory *task, bool full_round)
{
    return task->processes > 0 && task->is_old && (full_round || has_changed(task));
}

static int fill_round(struct round *round, const struct task_meter *meter, bool full_round)
{
    PROCESSES_EACH (process, meter->processes) {
        struct task task = {.id = process->id,
                            .inode = process->inode,
                            .wanted = is_wanted(&process->task_memory, full_round),
                            .memory = process->task_memory};

        if (task.memory.processes > 0 && array_push(&round->tasks, task) < 0)
            return -1;
        if (process->task && process->groups.memory &&
            array_push(&round->members, (struct member){process->id, process->task->id}) < 0)
            return -1;
    }
    array_sort(&round->tasks, compare_ids);
    array_sort(&round->members, compare_ids);
    snprintf(round->proc_root, sizeof round->proc_root, "%s", meter->roots->proc);
    snprintf(round->sys_root, sizeof round->sys_root, "%s", meter->roots->sys);
    return 0;
}

void task_meter_run(struct task_meter *meter, double elapsed)
{
    allowance_grow(&meter->allowance, elapsed);
    meter->since_full_round += elapsed;
    if (offload_pending(meter->thread) > 0 || !allowance_permits(&meter->allowance, true))
        return;

    bool full_round = meter->since_full_round >= UNCHANGED_EVERY_SECONDS &&
                      allowance_permits(&meter->allowance, false);
    bool any_wanted = false;
    PROCESSES_EACH (process, meter->processes)
        any_wanted |= is_wanted(&process->task_memory, full_round);

    struct round *round = any_wanted ? calloc(1, sizeof *round) : NULL;
    if (!round)
        return;
    round->meter = meter;
    if (full_round)
        meter->since_full_round = 0;
    if (fill_round(round, meter, full_round) < 0 ||
        offload_submit(meter->thread, measure, on_measured, round) < 0)
        on_measured(round, false);
}

struct task_meter *task_meter_create(struct event_base *base, const struct roots *roots,
                                     struct processes *processes)
{
    struct task_meter *meter = malloc(sizeof *meter);

    if (!meter)
        return NULL;
    *meter = (struct task_meter){.roots = roots,
                                 .processes = processes,
                                 .thread = offload_create(base, 1),
                                 .allowance = METER_ALLOWANCE};
    if (meter->thread)
        return meter;
    free(meter);
    return NULL;
}

void task_meter_destroy(struct task_meter *meter)
{
    if (!meter)
        return;
    offload_abandon(meter->thread);
    free(meter);
}
