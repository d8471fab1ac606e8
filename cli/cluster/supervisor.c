#include "cluster/supervisor.h"

#include <dirent.h>
#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/exit.h"
#include "base/file.h"
#include "base/log.h"

/* Seconds. The pause before a restart doubles, and starts over after a steady run. */
static const double FIRST_PAUSE = 0.25;
static const double LONGEST_PAUSE = 30;
static const double STEADY_RUN = 60;
static const double SLOW_START = 10;
static const double TIME_TO_STOP = 20;

struct child {
    struct service service;
    unsigned stage;
    pid_t pid; /* 0 while it does not run */
    int status;
    bool has_been_ready;
    double started, restart_at, pause;
    struct child *next;
};

struct supervisor {
    struct child *children;
    unsigned stage;
    int signals;
    int notices;
    char notify_socket[sizeof(struct sockaddr_un)];
    unsigned stop_signals;
    bool stopping;
    pid_t program; /* 0 unless one runs beside the daemons */
    int program_status;
};

static int take_signals(void)
{
    struct sigaction hang_up;
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGUSR1);
    sigaddset(&set, SIGUSR2);
    if (sigaction(SIGHUP, NULL, &hang_up) == 0 && hang_up.sa_handler != SIG_IGN) /* nohup */
        sigaddset(&set, SIGHUP);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
}

/* The receiving half of sd_notify(3). Binding to no name makes the kernel pick an abstract one. */
static int open_notices(struct supervisor *supervisor)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t size = sizeof address;
    int notices = socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    supervisor->notices = notices;
    if (notices < 0 || setsockopt(notices, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int)) < 0 ||
        bind(notices, (struct sockaddr *)&address, sizeof(sa_family_t)) < 0 ||
        getsockname(notices, (struct sockaddr *)&address, &size) < 0)
        return -1;
    snprintf(supervisor->notify_socket, sizeof supervisor->notify_socket, "@%s",
             address.sun_path + 1);
    return 0;
}

struct supervisor *supervisor_create(struct error *error)
{
    struct supervisor *supervisor = calloc(1, sizeof *supervisor);

    if (!supervisor) {
        error_no_memory(error);
        return NULL;
    }
    supervisor->signals = take_signals();
    if (open_notices(supervisor) < 0 || supervisor->signals < 0 ||
        prctl(PR_SET_CHILD_SUBREAPER, 1) < 0) {
        error_system(error, "cannot watch over the daemons");
        supervisor_destroy(supervisor);
        return NULL;
    }
    return supervisor;
}

static struct child *find_child(const struct supervisor *supervisor, pid_t pid)
{
    struct child *child;

    LL_SEARCH_SCALAR(supervisor->children, child, pid, pid);
    return child;
}

static const char *ending_text(int status, char *text, size_t size)
{
    if (WIFSIGNALED(status))
        snprintf(text, size, "signal %d, %s", WTERMSIG(status), strsignal(WTERMSIG(status)));
    else
        snprintf(text, size, "exit status %d", WEXITSTATUS(status));
    return text;
}

static void plan_restart(struct child *child, const char *cause)
{
    double now = clock_monotonic();
    bool afresh = child->pause == 0 || now - child->started > STEADY_RUN;

    child->pause = afresh ? FIRST_PAUSE : fmin(2 * child->pause, LONGEST_PAUSE);
    child->restart_at = now + child->pause;
    log_warning("%s ended (%s); starting it again in %g s", child->service.title, cause,
                child->pause);
}

static int spawn(struct supervisor *supervisor, struct child *child, struct error *error)
{
    pid_t pid = service_spawn(&child->service, supervisor->notify_socket, error);

    child->started = clock_monotonic();
    child->restart_at = INFINITY;
    child->pid = pid < 0 ? 0 : pid;
    return pid < 0 ? -1 : 0;
}

static void reap(struct supervisor *supervisor)
{
    char cause[96];
    int status;

    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        struct child *child = find_child(supervisor, pid);

        if (pid == supervisor->program) {
            supervisor->program = 0;
            supervisor->program_status = status;
        }
        if (!child)
            continue;
        child->pid = 0;
        child->status = status;

        bool has_left = WIFEXITED(status) && WEXITSTATUS(status) == EXIT_LEFT;
        if (supervisor->stopping || supervisor->stop_signals > 0 || child->service.runs_once)
            continue;
        if (has_left)
            supervisor->stop_signals += child->service.hears_warnings;
        else if (child->has_been_ready)
            plan_restart(child, ending_text(status, cause, sizeof cause));
    }
}

/* Anyone may write to an abstract socket, so trust only the sender's process id as the kernel
 * reports it. */
static void read_notices(struct supervisor *supervisor)
{
    for (;;) {
        char text[256] = "";
        _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct ucred))];
        struct msghdr message = {
            .msg_iov = &(struct iovec){text, sizeof text - 1},
            .msg_iovlen = 1,
            .msg_control = control,
            .msg_controllen = sizeof control,
        };
        struct ucred sender = {0};

        if (recvmsg(supervisor->notices, &message, MSG_CMSG_CLOEXEC) < 0)
            return;

        const struct cmsghdr *header = CMSG_FIRSTHDR(&message);
        if (header && header->cmsg_type == SCM_CREDENTIALS)
            memcpy(&sender, CMSG_DATA(header), sizeof sender);

        struct child *child = sender.pid > 0 ? find_child(supervisor, sender.pid) : NULL;
        if (child && strstr(text, "READY=1"))
            child->has_been_ready = true;
    }
}

static void take_signal(struct supervisor *supervisor, const struct signalfd_siginfo *signal)
{
    int number = (int)signal->ssi_signo;
    bool is_warning = number == SIGUSR1 || number == SIGUSR2;
    const struct child *child;

    if (number == SIGCHLD)
        return;
    supervisor->stop_signals += !is_warning;

    /* What comes from the terminal has reached the program too. */
    if (supervisor->program > 0 && signal->ssi_code != SI_KERNEL)
        kill(supervisor->program, number);
    LL_FOREACH (supervisor->children, child)
        if (is_warning && child->service.hears_warnings && child->has_been_ready && child->pid > 0)
            kill(child->pid, number);
}

/* Waits until something happens or `deadline` comes, and deals with it. */
static void step(struct supervisor *supervisor, double deadline)
{
    struct pollfd sources[] = {{supervisor->signals, POLLIN, 0}, {supervisor->notices, POLLIN, 0}};
    struct signalfd_siginfo signal;
    struct child *child;
    struct error error;

    LL_FOREACH (supervisor->children, child)
        if (!supervisor->stopping)
            deadline = fmin(deadline, child->restart_at);
    poll(sources, 2, isinf(deadline) ? -1 : (int)ceil(fmax(deadline - clock_monotonic(), 0) * 1e3));

    while (read(supervisor->signals, &signal, sizeof signal) == sizeof signal)
        take_signal(supervisor, &signal);
    read_notices(supervisor);
    reap(supervisor);

    LL_FOREACH (supervisor->children, child)
        if (!supervisor->stopping && child->restart_at <= clock_monotonic() &&
            spawn(supervisor, child, &error) < 0)
            plan_restart(child, error.text);
}

int supervisor_start(struct supervisor *supervisor, struct service *service, struct error *error)
{
    struct child *child = calloc(1, sizeof *child);

    if (!child) {
        service_release(service);
        return error_no_memory(error);
    }
    child->service = *service;
    child->stage = supervisor->stage;
    child->has_been_ready = service->runs_once;
    *service = (struct service){0};
    LL_PREPEND(supervisor->children, child);
    return spawn(supervisor, child, error);
}

/* Finds a daemon that is not ready yet, preferring one that never will be. */
static const struct child *find_laggard(const struct supervisor *supervisor)
{
    const struct child *child, *laggard = NULL;

    LL_FOREACH (supervisor->children, child)
        if (!child->has_been_ready && (!laggard || child->pid == 0))
            laggard = child;
    return laggard;
}

int supervisor_await(struct supervisor *supervisor, struct error *error)
{
    double complain_at = clock_monotonic() + SLOW_START;
    char cause[96];

    for (const struct child *laggard; (laggard = find_laggard(supervisor));) {
        if (supervisor->stop_signals > 0)
            return error_set(error, ECANCELED, "stopped while starting");
        if (laggard->pid == 0)
            return error_set(error, ECHILD, "%s did not start (%s)", laggard->service.title,
                             ending_text(laggard->status, cause, sizeof cause));
        if (clock_monotonic() >= complain_at) {
            log_info("still waiting for %s to be ready", laggard->service.title);
            complain_at = INFINITY;
        }
        step(supervisor, complain_at);
    }
    supervisor->stage++;
    return 0;
}

void supervisor_run(struct supervisor *supervisor)
{
    while (supervisor->stop_signals == 0)
        step(supervisor, INFINITY);
}

bool supervisor_run_for(struct supervisor *supervisor, double seconds)
{
    const struct child *child;

    step(supervisor, clock_monotonic() + seconds);
    LL_FOREACH (supervisor->children, child)
        if (child->service.runs_once && child->pid == 0)
            return false;
    return true;
}

bool supervisor_is_interrupted(const struct supervisor *supervisor)
{
    return supervisor->stop_signals > 0;
}

int supervisor_run_beside(struct supervisor *supervisor, char *const *argv, struct error *error)
{
    posix_spawnattr_t attributes;
    sigset_t none, ignored;

    sigemptyset(&none);
    sigemptyset(&ignored);
    sigaddset(&ignored, SIGPIPE);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &ignored);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    int code = posix_spawnp(&supervisor->program, argv[0], NULL, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    if (code != 0)
        return error_set(error, code, "cannot run %s: %s", argv[0], strerror(code));
    while (supervisor->program > 0)
        step(supervisor, INFINITY);
    return supervisor->program_status;
}

/* Returns how many daemons of the stage run. Signal 0 only counts them. */
static unsigned signal_stage(const struct supervisor *supervisor, unsigned stage, int signal)
{
    const struct child *child;
    unsigned running = 0;

    LL_FOREACH (supervisor->children, child) {
        if (child->stage != stage || child->pid == 0)
            continue;
        if (signal == SIGKILL)
            log_warning("%s has not stopped; killing it", child->service.title);
        kill(child->pid, signal);
        running++;
    }
    return running;
}

static void stop_stage(struct supervisor *supervisor, unsigned stage)
{
    double deadline = clock_monotonic() + TIME_TO_STOP;
    unsigned stop_signals = supervisor->stop_signals;

    signal_stage(supervisor, stage, SIGCONT);
    signal_stage(supervisor, stage, SIGTERM);
    while (signal_stage(supervisor, stage, 0) > 0 && clock_monotonic() < deadline &&
           supervisor->stop_signals == stop_signals)
        step(supervisor, deadline);
    signal_stage(supervisor, stage, SIGKILL);
}

/* Orphans of the daemons become our children. Those in our own session are the shell's, as in
 * `vagus up > >(tee log)`. Returns how many it found. */
static unsigned kill_orphans(void)
{
    DIR *processes = opendir("/proc");
    unsigned found = 0;
    siginfo_t ending;

    if (!processes)
        return 0;
    for (const struct dirent *entry; (entry = readdir(processes));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        bool is_child = pid > 0 && waitid(P_PID, pid, &ending, WEXITED | WNOHANG | WNOWAIT) == 0;

        found += is_child && getsid(pid) != getsid(0) && kill(pid, SIGKILL) == 0;
    }
    closedir(processes);
    return found;
}

void supervisor_destroy(struct supervisor *supervisor)
{
    struct child *child, *next;
    int saved_errno = errno;

    if (!supervisor)
        return;
    supervisor->stopping = true;
    for (unsigned stage = supervisor->stage + 1; stage-- > 0;)
        stop_stage(supervisor, stage);
    for (double deadline = clock_monotonic() + TIME_TO_STOP;
         kill_orphans() > 0 && clock_monotonic() < deadline;)
        step(supervisor, deadline);

    LL_FOREACH_SAFE (supervisor->children, child, next) {
        service_release(&child->service);
        free(child);
    }
    file_close(supervisor->signals);
    file_close(supervisor->notices);
    free(supervisor);
    errno = saved_errno;
}
