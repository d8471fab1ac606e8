#include "worker/process.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/loop.h"
#include "control/control.h"
#include "worker/invocation.h"
#include "worker/memory.h"
#include "worker/orphans.h"
#include "worker/pipes.h"
#include "worker/preparation.h"
#include "worker/spawn.h"
#include "worker/sweeper.h"
#include "worker/warden.h"

static const double GRACE_SECONDS = 2;
/* SIGKILL is repeated, since a process may fork while /proc is read. The pauses double. */
static const double FIRST_KILL_PAUSE = 0.001, LAST_KILL_PAUSE = 1.1;

struct process {
    struct job *job;
    const struct process_handlers *handlers; /* NULL once it has ended, while its start hangs on */
    void *context;
    struct invocation invocation;
    struct spawn spawn;
    struct call start;
    atomic_bool start_unwanted;
    struct pipes pipes;
    struct memory_group *memory_group;
    struct tree tree;
    struct sweep sweep;
    double started;

    enum { RUNNING, IN_GRACE, KILLING } phase;
    struct event *timer; /* for the end of the phase, or of a pause between kills */
    double kill_pause;
    bool exited;
    bool just_reaped;
    bool stopped;
    Pb__Finished end;
    int status;
    struct process *prev, *next;
};

struct processes {
    struct process *all;
    struct event *child_ended;
    struct orphans *orphans;
    struct sweeper *sweeper;
};

static pid_t pid_of(const struct process *process)
{
    return __atomic_load_n(process->spawn.pid, __ATOMIC_RELAXED);
}

static void process_free(struct process *process)
{
    struct worker *worker = process->job->worker;

    DL_DELETE(worker->processes->all, process);
    pipes_close(&process->pipes);
    loop_free_event(process->timer);
    invocation_release(&process->invocation);
    sweep_cancel(&process->sweep);
    tree_release(&process->tree);
    memory_group_destroy(process->memory_group);
    warden_vacate(worker->warden, process->spawn.pid);
    job_drop(process->job);
    free(process);
}

void process_signal(struct process *process, int signal)
{
    pid_t pid = pid_of(process);

    if (pid > 0)
        kill(-pid, signal);
}

void process_set_reading(struct process *process, bool reading)
{
    pipes_set_reading(&process->pipes, reading);
}

/* ---- Its end ---- */

static bool used_up_cpu_time(const struct process *process)
{
    double limit = process->job->spec->cpu_time;
    uint32_t code = process->end.code;

    /* A shell reports its child's signal as 128 more. */
    return limit > 0 && (code == SIGXCPU + (WIFEXITED(process->status) ? 128U : 0) ||
                         (code % 128 == SIGKILL && process->end.cpu_seconds >= limit));
}

static void judge(struct process *process)
{
    Pb__Finished *end = &process->end;
    bool signalled = WIFSIGNALED(process->status);

    if (!process->exited)
        end->seconds = clock_monotonic() - process->started;
    if (process->stopped) {
        if (end->code == 0)
            end->code = signalled ? (uint32_t)WTERMSIG(process->status) : SIGTERM;
        return;
    }
    end->outcome = signalled ? TASK_SIGNALLED : TASK_EXITED;
    end->code = (uint32_t)(signalled ? WTERMSIG(process->status) : WEXITSTATUS(process->status));
    if (end->code != 0 && memory_group_ran_out(process->memory_group))
        *end =
            (Pb__Finished){.outcome = TASK_OUT_OF_MEMORY, .code = SIGKILL, .seconds = end->seconds};
    else if (used_up_cpu_time(process))
        *end = (Pb__Finished){.outcome = TASK_CPU_LIMIT, .code = SIGXCPU, .seconds = end->seconds};
}

static void finish(struct process *process, bool hung)
{
    const struct process_handlers *handlers = process->handlers;
    void *context = process->context;

    call_withdraw(&process->start);

    bool start_hangs = call_is_under_way(&process->start);
    process_signal(process, SIGKILL);
    if (!start_hangs)
        pipes_drain(&process->pipes);
    judge(process);

    Pb__Finished end = process->end;
    if (start_hangs) {
        process->handlers = NULL;
        pipes_set_reading(&process->pipes, false);
        event_del(process->timer);
        sweep_cancel(&process->sweep);
    } else {
        process_free(process);
    }
    handlers->ended(context, &end, hung);
}

/* Once its first process has exited. */
static bool has_leftovers(struct process *process)
{
    return memory_group_add_to_tree(process->memory_group, &process->tree) ||
           orphans_include(process->job->worker->processes->orphans, &process->tree);
}

/* The process group gets the signal at once. Only those that have left it take a search. */
static void signal_tree(struct process *process, int signal)
{
    process_signal(process, signal);
    memory_group_add_to_tree(process->memory_group, &process->tree);
    sweep_start(&process->sweep, process->job->worker->processes->sweeper, signal,
                signal == SIGKILL ? 0 : pid_of(process));
}

static void terminate(struct process *process)
{
    signal_tree(process, SIGTERM);
    process_signal(process, SIGCONT); /* a suspended task could not act on it */
}

static void begin_grace(struct process *process)
{
    if (process->phase != RUNNING)
        return;
    process->phase = IN_GRACE;
    loop_after(process->timer, GRACE_SECONDS);
}

/* The pause begins when the sweep is done. The timer stands in, should that fail. */
static void kill_again(struct process *process)
{
    process->kill_pause = process->phase == KILLING ? 2 * process->kill_pause : FIRST_KILL_PAUSE;
    process->phase = KILLING;
    signal_tree(process, SIGKILL);
    loop_after(process->timer, GRACE_SECONDS);
}

static void on_swept(void *context)
{
    struct process *process = context;

    if (process->phase == KILLING)
        loop_after(process->timer, process->kill_pause);
}

/* Looks whether the task has ended, after anything has happened. May free the process. */
static void advance(void *context)
{
    struct process *process = context;
    bool may_leave = process->job->spec->kind == JOB_EVERYWHERE && !process->stopped;

    if (!process->exited || call_is_under_way(&process->start))
        return;
    if (process->phase == KILLING) {
        if (!has_leftovers(process))
            finish(process, false);
    } else if (!pipes_have_ended(&process->pipes)) {
        begin_grace(process);
    } else if (may_leave || !has_leftovers(process)) {
        finish(process, false);
    } else {
        kill_again(process);
    }
}

static void on_timer(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct process *process = context;

    if (process->phase == RUNNING) {
        process_stop(process, TASK_TIMED_OUT, 0);
    } else if (2 * process->kill_pause > LAST_KILL_PAUSE || pid_of(process) == 0) {
        finish(process, false);
    } else {
        kill_again(process);
        advance(process);
    }
}

static void name_outcome(struct process *process, enum task_outcome outcome, uint32_t code)
{
    if (process->stopped)
        return;
    process->stopped = true;
    process->start_unwanted = true;
    process->end.outcome = outcome;
    process->end.code = code;
}

void process_stop(struct process *process, enum task_outcome outcome, uint32_t code)
{
    if (process->stopped)
        return;
    name_outcome(process, outcome, code);
    begin_grace(process);
    if (call_withdraw(&process->start))
        loop_after(process->timer, 0);
    else if (!call_is_under_way(&process->start) && process->phase != KILLING)
        terminate(process);
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void note_exit(struct processes *processes, pid_t pid, int status,
                      const struct rusage *usage)
{
    struct process *process = processes->all;

    while (process && (process->exited || pid_of(process) != pid))
        process = process->next;
    if (!process) {
        orphans_forget(processes->orphans, pid);
        return;
    }
    process->exited = process->just_reaped = true;
    process->status = status;
    process->end.seconds = clock_monotonic() - process->started;
    process->end.cpu_seconds = seconds_of(usage->ru_utime) + seconds_of(usage->ru_stime);
}

static void on_child_ended(evutil_socket_t signal UNUSED, short what UNUSED, void *context)
{
    struct processes *processes = context;
    struct process *process, *following;
    struct rusage usage;
    int status;

    /* All are reaped first, so that no dead orphan is taken for a leftover. */
    for (pid_t pid; (pid = wait4(-1, &status, WNOHANG, &usage)) > 0;)
        note_exit(processes, pid, status, &usage);
    DL_FOREACH_SAFE (processes->all, process, following) {
        if (process->just_reaped && process->handlers) {
            process->just_reaped = false;
            pipes_drain(&process->pipes);
            advance(process);
        }
    }
}

/* ---- Its start ---- */

static void on_output(void *context, int stream, const void *bytes, size_t size)
{
    struct process *process = context;

    process->handlers->output(process->context, stream, bytes, size);
}

static void fail_to_start(struct process *process, int failure, const char *why)
{
    char message[PATH_MAX];

    name_outcome(process, TASK_NOT_STARTED, (uint32_t)failure);
    snprintf(message, sizeof message, "vagus: on %s the task cannot %s\n",
             process->job->worker->settings->key.node, why);
    on_output(process, STREAM_ERRORS, message, strlen(message));
}

static void run_start(void *context, struct call *call)
{
    struct process *process = context;

    if (!process->start_unwanted)
        spawn_run(&process->spawn, call);
}

static void on_start_done(void *context, bool ran)
{
    struct process *process = context;
    const struct spawn *spawn = &process->spawn;
    struct error why;

    if (!ran)
        return;
    if (!process->handlers) {
        if (!process->exited)
            process_signal(process, SIGKILL);
        process_free(process);
        return;
    }
    if (spawn->failed_step) {
        error_set(&why, 0, "%s (%.400s in %.400s): %s", spawn->failed_step, spawn->shell[0],
                  spawn->folder, strerror(spawn->failure));
        fail_to_start(process, spawn->failure, why.text);
    }
    if (pid_of(process) == 0) {
        finish(process, false);
        return;
    }
    invocation_release(&process->invocation);
    tree_add_session(&process->tree, pid_of(process));
    if (!spawn->failed_step) {
        process->handlers->started(process->context, pid_of(process));
        if (process->stopped && process->phase != KILLING)
            terminate(process);
    }
    advance(process);
}

/* None of the task's code has run, so it loses nothing by being killed. */
static void on_start_hung(void *context, const char *place, const char *why)
{
    struct process *process = context;
    bool was_stopped = process->stopped;
    struct error text;

    if (!process->handlers) {
        if (call_withdraw(&process->start))
            process_free(process);
        return;
    }
    error_set(&text, 0, "start: %s", why);
    fail_to_start(process, ETIMEDOUT, text.text);
    preparation_hold_up(process->job, place, why);
    finish(process, !was_stopped);
}

static int set_up(struct process *process, const Pb__Start *start, struct error *error)
{
    static const struct call_handlers handlers = {run_start, on_start_done, on_start_hung};
    const struct job *job = process->job;
    struct worker *worker = job->worker;
    struct spawn *spawn = &process->spawn;

    if (invocation_build(&process->invocation, job, start, error) < 0)
        return -1;
    if (job->spec->memory > 0 && worker->memory_groups) {
        process->memory_group =
            memory_group_create(worker->memory_groups, start->attempt, job->spec->memory, error);
        if (!process->memory_group)
            return -1;
        spawn->cgroup = memory_group_entrance(process->memory_group);
    }
    spawn->direct = process->invocation.direct;
    spawn->shell = process->invocation.shell;
    spawn->environment = process->invocation.environment;
    spawn->search_path = process->invocation.search_path;
    process->start.child = spawn->pid = warden_claim(worker->warden);
    spawn->mark = process->tree.first_mark = process->tree.last_mark = warden_next_mark(worker);
    process->timer = evtimer_new(worker->base, on_timer, process);
    if (!spawn->pid || !process->timer ||
        pipes_open(&process->pipes, worker->base, &job->identity) < 0)
        return error_system(error, "cannot start another task");
    memcpy(spawn->outputs, process->pipes.write_ends, sizeof spawn->outputs);
    call_submit(&process->start, job->lanes[LANE_STARTS], &handlers, process);
    if (job->spec->timeout > 0)
        loop_after(process->timer, job->spec->timeout);
    return 0;
}

struct process *process_start(struct job *job, const Pb__Start *start,
                              const struct process_handlers *handlers, void *context,
                              struct error *error)
{
    struct process *process = malloc(sizeof *process);

    if (!process) {
        error_no_memory(error);
        return NULL;
    }
    *process = (struct process){
        .job = job_hold(job),
        .handlers = handlers,
        .context = context,
        .spawn = {.folder = job->folder,
                  .umask = job->spec->umask & 0777,
                  .nice = job->worker->settings->nice,
                  .cpu_seconds = (rlim_t)ceil(job->spec->cpu_time),
                  .descriptors = job->worker->descriptors,
                  .identity = &job->identity,
                  .cgroup = -1},
        .pipes = {.read = on_output, .woken = advance, .context = process, .write_ends = {-1, -1}},
        .sweep = {.tree = &process->tree, .done = on_swept, .context = process},
        .started = clock_monotonic(),
    };
    DL_APPEND(job->worker->processes->all, process);
    if (set_up(process, start, error) < 0) {
        process_free(process);
        return NULL;
    }
    return process;
}

struct processes *processes_create(struct worker *worker, struct error *error)
{
    struct processes *processes = calloc(1, sizeof *processes);

    if (!processes) {
        error_no_memory(error);
        return NULL;
    }
    processes->sweeper = sweeper_create(worker->base);
    processes->child_ended = evsignal_new(worker->base, SIGCHLD, on_child_ended, processes);
    if (!processes->sweeper || !processes->child_ended ||
        event_add(processes->child_ended, NULL) < 0)
        error_system(error, "cannot watch over tasks");
    else if ((processes->orphans = orphans_create(error)))
        return processes;
    processes_destroy(processes);
    return NULL;
}

void processes_destroy(struct processes *processes)
{
    struct process *process, *following;

    if (!processes)
        return;
    DL_FOREACH_SAFE (processes->all, process, following)
        process_free(process);
    while (waitpid(-1, NULL, WNOHANG) > 0)
        ;
    loop_free_event(processes->child_ended);
    sweeper_destroy(processes->sweeper);
    orphans_destroy(processes->orphans);
    free(processes);
}
