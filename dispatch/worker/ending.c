#include "worker/ending.h"

#include <math.h>
#include <signal.h>
#include <sys/wait.h>
#include <utlist.h>

#include "base/loop.h"
#include "worker/shortage.h"

/* For output that stays open after the first process, and for what SIGKILL does not end. */
static const double LINGER_SECONDS = 2;
/* SIGKILL is repeated, since a process may fork while /proc is read. The pauses double. */
static const double FIRST_KILL_PAUSE = 0.001, LAST_KILL_PAUSE = 1.1;

static struct processes *all_of(const struct process *process)
{
    return process->job->worker->processes;
}

/* ---- Its outcome ---- */

void ending_name(struct process *process, enum task_outcome outcome, uint32_t code)
{
    if (process->stopped)
        return;
    process->stopped = true;
    process->start_unwanted = true;
    process->end.outcome = outcome;
    process->end.code = code;
}

/* A shell reports its child's signal as 128 more. */
static bool died_of(const struct process *process, int signal)
{
    return process->exited &&
           (WIFSIGNALED(process->status) ? WTERMSIG(process->status) == signal
                                         : WEXITSTATUS(process->status) == 128 + signal);
}

static bool used_up_cpu_time(const struct process *process)
{
    double limit = process->job->spec->cpu_time;

    return limit > 0 && (died_of(process, SIGXCPU) ||
                         (died_of(process, SIGKILL) && process->end.use.cpu_seconds >= limit));
}

/* `lost` is the size of the largest process that it has lost lately. */
static enum memory_kill find_memory_kill(struct process *process, double lost)
{
    bool by_sigkill = !process->stopped && died_of(process, SIGKILL);

    if (process->memory_kill != NO_MEMORY_KILL)
        return process->memory_kill;
    if (process->group)
        process->memory_kill = group_read_kills(process->group);
    else if (shortage_explains(all_of(process)->shortage, process, lost, by_sigkill))
        process->memory_kill = KILLED_FOR_NODE;
    return process->memory_kill;
}

static enum task_outcome outcome_of(enum memory_kill kill)
{
    return kill == KILLED_AT_OWN_LIMIT ? TASK_OUT_OF_MEMORY : TASK_GAVE_WAY;
}

static void judge(struct process *process)
{
    struct process_end *end = &process->end;
    struct usage *usage = meter_usage(process->meter);
    bool signalled = WIFSIGNALED(process->status);

    if (!process->exited || process->stopped)
        end->seconds = meter_seconds(process->meter);
    usage_close(usage, end->seconds);
    end->use = usage_describe(usage);
    end->curve = usage->curve;
    usage->curve = NULL;

    enum memory_kill kill = find_memory_kill(process, usage->reaped_resident);
    if (kill != NO_MEMORY_KILL) {
        process->vacated = false; /* its group's count of kills cannot be reset */
        ending_name(process, outcome_of(kill), SIGKILL);
    } else if (used_up_cpu_time(process)) {
        ending_name(process, TASK_CPU_LIMIT, SIGXCPU);
    }
    if (!process->stopped) {
        end->outcome = signalled ? TASK_SIGNALLED : TASK_EXITED;
        end->code =
            (uint32_t)(signalled ? WTERMSIG(process->status) : WEXITSTATUS(process->status));
    } else if (end->code == 0) {
        end->code = signalled ? (uint32_t)WTERMSIG(process->status) : SIGTERM;
    }
}

void ending_finish(struct process *process, bool hung)
{
    const struct process_handlers *handlers = process->handlers;
    void *context = process->context;

    call_withdraw(&process->start);

    bool start_hangs = call_is_under_way(&process->start);
    process_signal(process, SIGKILL);
    if (!start_hangs)
        pipes_drain(&process->pipes);
    judge(process);

    struct process_end end = process->end;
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

/* ---- Signals and pauses ---- */

/* The process group gets the signal at once. Only those that have left it take a search. */
static void signal_tree(struct process *process, int signal)
{
    process_signal(process, signal);
    group_add_to_tree(process->group, &process->tree);
    sweep_start(&process->sweep, all_of(process)->sweeper, signal,
                signal == SIGKILL ? 0 : process_pid(process));
}

/* A warning that is longer than the time limit comes halfway. */
static double seconds_to_warning(const Pb__JobSpec *spec)
{
    if (spec->warning_signal == 0)
        return spec->timeout;
    return spec->warning_seconds < spec->timeout ? spec->timeout - spec->warning_seconds
                                                 : spec->timeout / 2;
}

static void run_time_limit(struct process *process)
{
    const Pb__JobSpec *spec = process->job->spec;
    double due = process->phase == RUNNING ? seconds_to_warning(spec) : spec->timeout;

    if (spec->timeout > 0)
        loop_after(process->timer, due - meter_seconds(process->meter));
}

void processes_renew_time_limits(struct processes *processes, const struct job *job)
{
    struct process *process;

    DL_FOREACH (processes->all, process) {
        if (process->job != job || process->phase > WARNED || process->paused || process->stopped)
            continue;
        /* It is warned anew if its end has moved away. */
        if (job->spec->timeout == 0 ||
            meter_seconds(process->meter) < seconds_to_warning(job->spec))
            process->phase = RUNNING;
        event_del(process->timer);
        run_time_limit(process);
    }
}

static void set_paused(struct process *process, bool paused)
{
    if (process->paused == paused)
        return;
    process->paused = paused;
    process->stop_sweeps = paused; /* a second one finds what was forked during the first */
    meter_set_paused(process->meter, paused);
    signal_tree(process, paused ? SIGSTOP : SIGCONT);
    if (process->phase > WARNED)
        return;
    event_del(process->timer);
    if (!paused)
        run_time_limit(process);
}

static bool may_pause(const struct process *process)
{
    return process->holds_slots && process_is_running(process) && !process->stopped &&
           !process->exited;
}

void processes_pause(struct processes *processes, bool paused)
{
    struct process *process;

    processes->paused = paused;
    DL_FOREACH (processes->all, process)
        set_paused(process, paused && may_pause(process));
}

static void warn(struct process *process)
{
    const Pb__JobSpec *spec = process->job->spec;

    process->phase = WARNED;
    if (spec->warning_reach != WARN_FIRST)
        process_signal(process, (int)spec->warning_signal);
    else if (process_pid(process) > 0 && !process->exited) /* a wrapper passes on what is queued */
        sigqueue(process_pid(process), (int)spec->warning_signal, (union sigval){0});
}

static void terminate(struct process *process)
{
    signal_tree(process, SIGTERM);
    process_signal(process, SIGCONT); /* a suspended task could not act on it */
}

static void begin_grace(struct process *process, double seconds)
{
    if (process->phase > WARNED)
        return;
    process->phase = IN_GRACE;
    loop_after(process->timer, seconds);
}

/* The pause begins when the sweep is done. The timer stands in, should that fail. */
static void kill_again(struct process *process)
{
    process->kill_pause = process->phase == KILLING ? 2 * process->kill_pause : FIRST_KILL_PAUSE;
    process->phase = KILLING;
    signal_tree(process, SIGKILL);
    loop_after(process->timer, LINGER_SECONDS);
}

static void on_swept(void *context)
{
    struct process *process = context;

    if (process->phase == KILLING) {
        loop_after(process->timer, process->kill_pause);
    } else if (process->stop_sweeps > 0) {
        process->stop_sweeps--;
        signal_tree(process, SIGSTOP);
    }
}

void process_stop(struct process *process, enum task_outcome outcome, uint32_t code)
{
    double grace = process->job->spec->grace;

    if (process->stopped && process->phase > WARNED)
        return;
    ending_name(process, outcome, code);
    set_paused(process, false);
    begin_grace(process, grace > 0 ? grace : JOB_USUAL_GRACE);
    if (call_withdraw(&process->start))
        loop_after(process->timer, 0);
    else if (!call_is_under_way(&process->start) && process->phase != KILLING)
        terminate(process);
}

void process_evict(struct process *process)
{
    const Pb__JobSpec *spec = process->job->spec;
    double notice = spec->warning_seconds;

    if (process->stopped || (process->exited && process->phase != WARNED))
        return;
    if (spec->warning_signal == 0 || !process_is_running(process)) {
        process_stop(process, TASK_MOVED, 0);
        return;
    }
    ending_name(process, TASK_MOVED, 0);
    set_paused(process, false);
    if (process->phase == RUNNING) {
        warn(process);
        if (spec->timeout > 0)
            notice = fmin(notice, spec->timeout - meter_seconds(process->meter));
        loop_after(process->timer, notice);
    }
}

void ending_kill(struct process *process, enum task_outcome outcome)
{
    ending_name(process, outcome, SIGKILL);
    meter_set_paused(process->meter, false);
    process->paused = false;
    if (process->phase != KILLING)
        kill_again(process);
}

void ending_check_memory(struct process *process)
{
    enum memory_kill kill = find_memory_kill(process, meter_usage(process->meter)->sample.vanished);

    if (kill != NO_MEMORY_KILL)
        ending_kill(process, outcome_of(kill));
}

void ending_catch_up(struct process *process)
{
    if (process->stopped && process->phase != KILLING)
        terminate(process);
    else if (all_of(process)->paused && may_pause(process))
        set_paused(process, true);
}

/* ---- Until nothing is left ---- */

/* Once its first process has exited. Whatever it has left is an orphan, or descends from one. */
static bool has_leftovers(struct process *process)
{
    enum orphans_found found = orphans_search(all_of(process)->orphans, &process->tree);
    bool in_group = found != NO_ORPHANS && group_add_to_tree(process->group, &process->tree);

    process->vacated = !in_group && found != ORPHANS_OF_TREE;
    return !process->vacated;
}

/* A shell dies of the signal at once, while the program under it may be saving its state. */
static bool has_time_to_save(const struct process *process)
{
    int warning = (int)process->job->spec->warning_signal;

    return process->stopped || (process->phase == WARNED && died_of(process, warning));
}

void ending_advance(void *context)
{
    struct process *process = context;

    if (!process->exited || call_is_under_way(&process->start))
        return;
    set_paused(process, false);
    if (process->phase == KILLING) {
        if (!has_leftovers(process))
            ending_finish(process, false);
    } else if (!pipes_have_ended(&process->pipes)) {
        if (process->phase != WARNED || !has_time_to_save(process))
            begin_grace(process, LINGER_SECONDS);
    } else if (!has_leftovers(process) ||
               (process->job->spec->kind == JOB_EVERYWHERE && !process->stopped)) {
        ending_finish(process, false);
    } else if (process->phase == RUNNING || !has_time_to_save(process)) {
        kill_again(process);
    }
}

static void on_timer(evutil_socket_t descriptor UNUSED, short what UNUSED, void *context)
{
    struct process *process = context;

    if (process->phase == RUNNING && process->job->spec->warning_signal != 0) {
        warn(process);
        run_time_limit(process);
    } else if (process->phase <= WARNED) {
        process_stop(process, TASK_TIMED_OUT, 0);
    } else if (2 * process->kill_pause > LAST_KILL_PAUSE || process_pid(process) == 0) {
        ending_finish(process, false);
    } else {
        kill_again(process);
        ending_advance(process);
    }
}

int ending_prepare(struct process *process)
{
    process->sweep = (struct sweep){.tree = &process->tree, .done = on_swept, .context = process};
    process->timer = evtimer_new(process->job->worker->base, on_timer, process);
    if (!process->timer)
        return -1;
    run_time_limit(process);
    return 0;
}
