#include "worker/process.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/loop.h"
#include "control/control.h"
#include "worker/invocation.h"
#include "worker/memory.h"
#include "worker/spawn.h"
#include "worker/tree.h"
#include "worker/warden.h"

static const double GRACE_SECONDS = 2;

struct process {
    struct job *job;
    const struct process_handlers *handlers;
    void *context;
    struct invocation invocation;
    struct spawn spawn;
    struct memory_group *memory_group;
    struct tree tree;
    struct event *pipes[2]; /* NULL once closed */
    struct event *timer;    /* its time limit, or the grace before SIGKILL */
    double started;

    /* Each step is an errand off the loop, and only one runs at a time. */
    enum step { SPAWN, TERMINATE, KILL } done, due;
    bool on_errand;
    bool in_grace;
    bool exited;
    bool stopped;
    Pb__Finished end;
    int status;
    struct process *prev, *next;
};

struct processes {
    struct process *all;
    struct event *child_ended;
};

static pid_t pid_of(const struct process *process)
{
    return __atomic_load_n(process->spawn.pid, __ATOMIC_RELAXED);
}

static void close_pipe(struct process *process, int stream)
{
    if (!process->pipes[stream])
        return;

    int descriptor = event_get_fd(process->pipes[stream]);
    event_free(process->pipes[stream]);
    file_close(descriptor);
    process->pipes[stream] = NULL;
}

static void close_child_ends(struct spawn *spawn)
{
    file_close(spawn->outputs[0]);
    file_close(spawn->outputs[1]);
    spawn->outputs[0] = spawn->outputs[1] = -1;
}

static void process_free(struct process *process)
{
    struct worker *worker = process->job->worker;

    DL_DELETE(worker->processes->all, process);
    close_pipe(process, STREAM_OUTPUT);
    close_pipe(process, STREAM_ERRORS);
    close_child_ends(&process->spawn);
    loop_free_event(process->timer);
    invocation_release(&process->invocation);
    tree_release(&process->tree);
    memory_group_destroy(process->memory_group);
    warden_vacate(worker->warden, process->spawn.pid);
    free(process);
}

/* Returns whether there may be more to read now. */
static bool read_pipe(struct process *process, int stream)
{
    char bytes[WIRE_CHUNK];

    if (!process->pipes[stream])
        return false;

    ssize_t size = read(event_get_fd(process->pipes[stream]), bytes, sizeof bytes);
    if (size > 0)
        process->handlers->output(process->context, stream, bytes, (size_t)size);
    else if (size == 0 || errno != EAGAIN)
        close_pipe(process, stream);
    return size > 0;
}

static void drain_pipes(struct process *process)
{
    enum { MOST_READS = 16 }; /* the largest pipe that a user can make */

    for (int stream = 0; stream < 2; stream++)
        for (int i = 0; i < MOST_READS && read_pipe(process, stream); i++)
            ;
}

/* Our own write ends stay open until now, so that a task's end wakes us once and not twice. */
static void note_exit(struct process *process)
{
    process->exited = true;
    close_child_ends(&process->spawn);
    drain_pipes(process);
}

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

static void finish(struct process *process)
{
    const struct process_handlers *handlers = process->handlers;
    void *context = process->context;

    if (pid_of(process) > 0)
        kill(-pid_of(process), SIGKILL);
    drain_pipes(process);
    judge(process);

    Pb__Finished end = process->end;
    process_free(process);
    handlers->ended(context, &end);
}

static void run_errand(void *context)
{
    struct process *process = context;

    if (process->done == SPAWN) {
        spawn_run(&process->spawn);
        return;
    }
    tree_add_session(&process->tree, pid_of(process));
    if (process->done == KILL) {
        tree_kill(&process->tree);
        return;
    }
    tree_signal(&process->tree, SIGTERM);
    kill(-pid_of(process), SIGCONT); /* a suspended task could not act on it */
}

static void after_errand(void *context, bool ran);

static int start_errand(struct process *process, enum step step)
{
    process->done = step;
    process->on_errand =
        offload_submit(process->job->worker->offload, run_errand, after_errand, process) == 0;
    return process->on_errand ? 0 : -1;
}

static void start_grace(struct process *process)
{
    if (!process->in_grace)
        loop_after(process->timer, GRACE_SECONDS);
    process->in_grace = true;
}

/* Takes whichever step is due, after anything has happened. May free the process. */
static void advance(struct process *process)
{
    if (process->on_errand)
        return;

    bool quiet = process->exited && !process->pipes[0] && !process->pipes[1];
    if (quiet && (process->stopped || process->memory_group))
        process->due = KILL;
    if (process->due > process->done && pid_of(process) > 0) {
        if (start_errand(process, process->due) == 0)
            return;
        kill(-pid_of(process), SIGKILL);
    }
    if (quiet || (process->exited && process->done == KILL))
        finish(process);
    else if (process->exited || process->stopped)
        start_grace(process);
}

static void after_spawn(struct process *process)
{
    const struct spawn *spawn = &process->spawn;

    if (spawn->failed_step) {
        char message[PATH_MAX];

        snprintf(message, sizeof message,
                 "vagus: on %s the task cannot %s (%.1000s in %.1000s): %s\n",
                 process->job->worker->settings->key.node, spawn->failed_step, spawn->shell[0],
                 spawn->folder, strerror(spawn->failure));
        process->handlers->output(process->context, STREAM_ERRORS, message, strlen(message));
        process_stop(process, TASK_NOT_STARTED, (uint32_t)spawn->failure);
        if (pid_of(process) == 0)
            note_exit(process);
    } else {
        process->handlers->started(process->context, pid_of(process));
    }
    invocation_release(&process->invocation);
}

static void after_errand(void *context, bool ran)
{
    struct process *process = context;

    process->on_errand = false;
    if (!ran || process->job->worker->stopping)
        return;
    if (process->done == SPAWN)
        after_spawn(process);
    advance(process);
}

static void on_readable(evutil_socket_t descriptor, short what UNUSED, void *context)
{
    struct process *process = context;
    bool first = process->pipes[0] && event_get_fd(process->pipes[0]) == descriptor;

    read_pipe(process, first ? STREAM_OUTPUT : STREAM_ERRORS);
    advance(process);
}

static void on_timer(evutil_socket_t descriptor UNUSED, short what, void *context)
{
    struct process *process = context;

    if (what & EV_TIMEOUT && process->in_grace)
        process->due = KILL;
    else if (what & EV_TIMEOUT)
        process_stop(process, TASK_TIMED_OUT, 0);
    /* A child that hangs before its exec holds up its errand, and has no descendants. */
    if (process->on_errand && process->done == SPAWN && process->stopped) {
        start_grace(process);
        if (process->due == KILL && pid_of(process) > 0 && !process->exited)
            kill(pid_of(process), SIGKILL);
    }
    advance(process);
}

void process_stop(struct process *process, enum task_outcome outcome, uint32_t code)
{
    if (process->stopped)
        return;
    process->stopped = true;
    process->end.outcome = outcome;
    process->end.code = code;
    if (process->due < TERMINATE)
        process->due = TERMINATE;
    process->in_grace = false; /* waking the timer cancels it, so a grace has to start anew */
    event_active(process->timer, EV_WRITE, 0);
}

void process_signal(struct process *process, int signal)
{
    if (pid_of(process) > 0)
        kill(-pid_of(process), signal);
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static void on_child_ended(evutil_socket_t signal UNUSED, short what UNUSED, void *context)
{
    struct processes *processes = context;
    struct rusage usage;
    int status;

    for (pid_t pid; (pid = wait4(-1, &status, WNOHANG, &usage)) > 0;) {
        struct process *process = processes->all;

        while (process && (process->exited || pid_of(process) != pid))
            process = process->next;
        if (!process)
            continue; /* an orphan that came to us */
        process->status = status;
        process->end.seconds = clock_monotonic() - process->started;
        process->end.cpu_seconds = seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
        note_exit(process);
        advance(process);
    }
}

static int open_pipe(struct process *process, int stream)
{
    const struct identity *identity = &process->job->identity;
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return -1;
    process->spawn.outputs[stream] = ends[1];
    process->pipes[stream] =
        event_new(process->job->worker->base, ends[0], EV_READ | EV_PERSIST, on_readable, process);
    if (!process->pipes[stream]) {
        file_close(ends[0]);
        return -1;
    }
    /* Opening /dev/stdout takes the pipe's owner. */
    if (identity->foreign && fchown(ends[1], identity->user, identity->group) < 0)
        return -1;
    return fcntl(ends[0], F_SETFL, O_NONBLOCK) < 0 ? -1 : event_add(process->pipes[stream], NULL);
}

static int set_up(struct process *process, const Pb__Start *start, struct error *error)
{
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
    spawn->pid = warden_claim(worker->warden);
    spawn->mark = process->tree.first_mark = process->tree.last_mark = warden_next_mark(worker);
    process->timer = evtimer_new(worker->base, on_timer, process);
    if (!spawn->pid || !process->timer || open_pipe(process, STREAM_OUTPUT) < 0 ||
        open_pipe(process, STREAM_ERRORS) < 0 || start_errand(process, SPAWN) < 0)
        return error_system(error, "cannot start another task");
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
    *process = (struct process){.job = job,
                                .handlers = handlers,
                                .context = context,
                                .started = clock_monotonic(),
                                .spawn = {.folder = job->folder,
                                          .umask = job->spec->umask & 0777,
                                          .nice = job->worker->settings->nice,
                                          .cpu_seconds = (rlim_t)ceil(job->spec->cpu_time),
                                          .descriptors = job->worker->descriptors,
                                          .identity = &job->identity,
                                          .outputs = {-1, -1},
                                          .cgroup = -1}};
    DL_APPEND(job->worker->processes->all, process);
    if (set_up(process, start, error) < 0) {
        process_free(process);
        return NULL;
    }
    return process;
}

struct processes *processes_create(struct worker *worker)
{
    struct processes *processes = calloc(1, sizeof *processes);

    if (!processes)
        return NULL;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    processes->child_ended = evsignal_new(worker->base, SIGCHLD, on_child_ended, processes);
    if (!processes->child_ended || event_add(processes->child_ended, NULL) < 0) {
        processes_destroy(processes);
        return NULL;
    }
    return processes;
}

void processes_destroy(struct processes *processes)
{
    if (!processes)
        return;
    for (struct process *process = processes->all, *following; process; process = following) {
        following = process->next;
        process_free(process);
    }
    while (waitpid(-1, NULL, WNOHANG) > 0)
        ;
    loop_free_event(processes->child_ended);
    free(processes);
}
