#include "worker/process.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utlist.h>

#include "base/file.h"
#include "base/loop.h"
#include "base/offload.h"
#include "control/control.h"
#include "worker/ending.h"
#include "worker/preparation.h"
#include "worker/shortage.h"
#include "worker/warden.h"

/* A task that follows one this brief is likely to be over before anything about it matters. So for
 * a moment neither its start nor its output wakes the worker, which saves a good part of its cost.
 */
static const double BRIEF_SECONDS = 0.005, HUSH_SECONDS = 0.01;

pid_t process_pid(const struct process *process)
{
    return __atomic_load_n(process->spawn.pid, __ATOMIC_RELAXED);
}

bool process_is_running(const struct process *process)
{
    return process->handlers && !call_is_under_way(&process->start) && process_pid(process) > 0;
}

struct usage *process_usage(const struct process *process)
{
    return meter_usage(process->meter);
}

void process_free(struct process *process)
{
    struct worker *worker = process->job->worker;

    DL_DELETE(worker->processes->all, process);
    worker->processes->count--;
    pipes_close(&process->pipes);
    loop_free_event(process->timer);
    invocation_release(&process->invocation);
    sweep_cancel(&process->sweep);
    tree_release(&process->tree);
    meter_destroy(process->meter);
    group_give_back(process->group, process->vacated);
    warden_vacate(worker->warden, process->spawn.pid);
    job_drop(process->job);
    free(process);
}

void process_signal(struct process *process, int signal)
{
    pid_t pid = process_pid(process);

    if (pid > 0)
        kill(-pid, signal);
}

void process_set_reading(struct process *process, bool reading)
{
    pipes_set_reading(&process->pipes, reading);
}

static void on_sampled(void *context, bool is_news)
{
    struct process *process = context;

    if (is_news)
        process->handlers->measured(process->context);
    ending_check_memory(process);
}

/* ---- Brief tasks ---- */

static void hush(struct processes *processes)
{
    const struct process *process;

    /* A task may exit before its start has returned, and its slot then waits for that. */
    DL_FOREACH (processes->all, process)
        if (process->exited && call_is_under_way(&process->start))
            break;
    offload_set_hushed(processes->offload, !process);
    if (!evtimer_pending(processes->hush_over, NULL))
        loop_after(processes->hush_over, HUSH_SECONDS);
}

static void on_hush_over(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct processes *processes = context;
    struct process *process;

    offload_set_hushed(processes->offload, false);
    DL_FOREACH (processes->all, process)
        if (process->pipes.held_back)
            pipes_set_reading(&process->pipes, true);
}

/* ---- Reaping ---- */

static struct process *find_owner(struct processes *processes, pid_t pid)
{
    struct process *process;

    DL_FOREACH (processes->all, process)
        if (!process->exited && process_pid(process) == pid)
            return process;
    DL_FOREACH (processes->all, process)
        if (orphan_belongs(processes->orphans, pid, &process->tree))
            break;
    orphans_forget(processes->orphans, pid);
    return process;
}

static void reap(struct processes *processes, pid_t pid)
{
    struct process *process = find_owner(processes, pid);
    struct remains remains;

    reaper_reap(processes->reaper, pid, &remains);
    if (!process)
        return;

    bool is_first = !process->exited && process_pid(process) == pid;
    meter_take_remains(process->meter, &remains, is_first);
    process->just_reaped = true;
    if (is_first) {
        process->exited = true;
        process->status = remains.status;
        process->end.seconds = meter_seconds(process->meter);
        process->job->last_was_brief = process->end.seconds < BRIEF_SECONDS;
        if (call_is_under_way(&process->start))
            offload_set_hushed(processes->offload, false);
    }
}

static void on_child_ended(evutil_socket_t signals, short what UNUSED, void *context)
{
    struct processes *processes = context;
    struct process *process, *following;
    struct signalfd_siginfo signal;

    if (read(signals, &signal, sizeof signal) < 0)
        return;
    offload_collect(processes->offload);

    /* All are reaped first, so that no dead orphan is taken for a leftover. */
    for (pid_t pid; (pid = reaper_peek()) > 0;)
        reap(processes, pid);
    DL_FOREACH_SAFE (processes->all, process, following) {
        if (process->just_reaped && process->exited && process->handlers) {
            process->just_reaped = false;
            pipes_drain(&process->pipes);
            ending_advance(process);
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

    ending_name(process, TASK_NOT_STARTED, (uint32_t)failure);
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
    if (process_pid(process) == 0) {
        ending_finish(process, false);
        return;
    }
    invocation_release(&process->invocation);
    process_usage(process)->reaped.written_bytes -= (double)spawn->written;
    tree_add_session(&process->tree, process_pid(process));
    if (!spawn->failed_step) {
        process->handlers->started(process->context, process_pid(process));
        meter_follow(process->meter, process->exited ? 0 : process_pid(process),
                     process->job->worker->processes->orphans, &process->tree);
        ending_catch_up(process);
    }
    ending_advance(process);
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
    ending_finish(process, !was_stopped);
}

static int set_up(struct process *process, const Pb__Start *start, struct error *error)
{
    static const struct call_handlers handlers = {run_start, on_start_done, on_start_hung};
    const struct job *job = process->job;
    struct worker *worker = job->worker;
    struct spawn *spawn = &process->spawn;
    uint64_t memory = start->memory > 0 ? start->memory : job->spec->memory;

    if (invocation_build(&process->invocation, job, start, error) < 0)
        return -1;
    /* A task that has no limit to be held to can do without. */
    if (worker->groups)
        spawn->group = process->group = group_take(worker->groups, memory, error);
    if (worker->groups && !process->group && memory > 0)
        return -1;
    spawn->direct = process->invocation.direct;
    spawn->shell = process->invocation.shell;
    spawn->is_wrapped = process->invocation.is_wrapped;
    spawn->environment = process->invocation.environment;
    spawn->search_path = process->invocation.search_path;
    process->start.child = spawn->pid = warden_claim(worker->warden);
    spawn->mark = process->tree.first_mark = process->tree.last_mark = warden_next_mark(worker);
    process->held_gpus = gpus_held(message_strings(start->variables));
    process->meter =
        meter_create(worker, process->group, job->spec->flags & JOB_AUTO, on_sampled, process);
    if (!spawn->pid || !process->meter || ending_prepare(process) < 0 ||
        pipes_open(&process->pipes, worker->base, &job->identity) < 0)
        return error_system(error, "cannot start another task");
    memcpy(spawn->outputs, process->pipes.write_ends, sizeof spawn->outputs);
    if (job->last_was_brief)
        hush(worker->processes);
    else
        pipes_set_reading(&process->pipes, true);
    call_submit(&process->start, job->lanes[LANE_STARTS], &handlers, process);
    shortage_watch(worker->processes->shortage);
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
                  .ulimits = &job->ulimits,
                  .identity = &job->identity,
                  .has_memory_request = job->spec->memory > 0 || start->memory > 0},
        .pipes = {.read = on_output,
                  .woken = ending_advance,
                  .context = process,
                  .write_ends = {-1, -1}},
        .holds_slots = start->cpus > 0 || start->at_once,
    };
    DL_APPEND(job->worker->processes->all, process);
    job->worker->processes->count++;
    if (set_up(process, start, error) < 0) {
        process_free(process);
        return NULL;
    }
    return process;
}

/* A signalfd takes fewer system calls than libevent's handler. The other threads block all signals.
 */
static int watch_children(struct processes *processes, struct event_base *base)
{
    sigset_t child_ended;

    sigemptyset(&child_ended);
    sigaddset(&child_ended, SIGCHLD);
    signal(SIGCHLD, SIG_DFL); /* if it were ignored, the kernel would reap them */
    pthread_sigmask(SIG_BLOCK, &child_ended, NULL);
    processes->signals = signalfd(-1, &child_ended, SFD_NONBLOCK | SFD_CLOEXEC);
    if (processes->signals < 0)
        return -1;
    processes->child_ended =
        event_new(base, processes->signals, EV_READ | EV_PERSIST, on_child_ended, processes);
    return processes->child_ended ? event_add(processes->child_ended, NULL) : -1;
}

struct processes *processes_create(struct worker *worker, struct error *error)
{
    struct processes *processes = calloc(1, sizeof *processes);

    if (!processes) {
        error_no_memory(error);
        return NULL;
    }
    spawn_hasten_thread();
    processes->sweeper = sweeper_create(worker->base);
    processes->reaper = reaper_create();
    processes->shortage = shortage_create(worker);
    processes->offload = worker->offload;
    processes->hush_over = evtimer_new(worker->base, on_hush_over, processes);
    if (watch_children(processes, worker->base) < 0 || !processes->sweeper || !processes->reaper ||
        !processes->shortage || !processes->hush_over)
        error_system(error, "cannot watch over tasks");
    else if ((processes->orphans = orphans_create(warden_pid(worker->warden), error)))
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
    loop_free_event(processes->hush_over);
    file_close(processes->signals);
    shortage_destroy(processes->shortage);
    reaper_destroy(processes->reaper);
    sweeper_destroy(processes->sweeper);
    orphans_destroy(processes->orphans);
    free(processes);
}
