/* The child borrows the worker's memory until it calls exec, which makes a start several times
 * cheaper than fork. So it makes system calls only, and writes to nothing but its struct spawn.
 * posix_spawn works in the same way, but cannot change user, limits or cgroup. */
#include "worker/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

/* A frame that never returns would leave AddressSanitizer's guard zones on the parent's stack. */
#define ENDS_IN_EXEC __attribute__((no_sanitize_address))

enum { STACK_SIZE = 64 << 10, CANNOT_RUN = 127 };

static int connect_streams(const struct spawn *spawn)
{
    int nothing = open("/dev/null", O_RDONLY);

    if (nothing < 0 || dup2(nothing, STDIN_FILENO) < 0 ||
        dup2(spawn->outputs[0], STDOUT_FILENO) < 0 || dup2(spawn->outputs[1], STDERR_FILENO) < 0)
        return -1;
    /* Now, not at exec: a child that hangs in chdir must not hold other tasks' pipes open. */
    close_range(STDERR_FILENO + 1, ~0U, 0);
    return 0;
}

static int apply_limits(const struct spawn *spawn)
{
    enum { SECONDS_TO_HEED_SIGXCPU = 2 };
    struct rlimit cpu = {spawn->cpu_seconds, spawn->cpu_seconds + SECONDS_TO_HEED_SIGXCPU};

    /* Under a hard limit this fails, and the task is known by its session and descent alone. */
    setrlimit(RLIMIT_LOCKS, &(struct rlimit){spawn->mark, RLIM_INFINITY});
    umask(spawn->umask);
    errno = 0;
    if (spawn->nice != 0 && nice(spawn->nice) == -1 && errno != 0)
        return -1;
    if (spawn->cpu_seconds > 0 && setrlimit(RLIMIT_CPU, &cpu) < 0)
        return -1;
    return setrlimit(RLIMIT_NOFILE, &spawn->descriptors);
}

/* The worker's handlers must not run here, and what it ignores a task must not. */
static void restore_signals(void)
{
    static const int altered[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGCHLD};
    struct sigaction usual = {.sa_handler = SIG_DFL};
    sigset_t none;

    for (size_t i = 0; i < sizeof altered / sizeof *altered; i++)
        sigaction(altered[i], &usual, NULL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Returns the step that failed, or NULL. */
static const char *prepare(const struct spawn *spawn)
{
    setsid();
    if (spawn->cgroup >= 0 && write(spawn->cgroup, "0", 1) < 0)
        return "join its cgroup";
    if (connect_streams(spawn) < 0)
        return "connect its streams";
    if (apply_limits(spawn) < 0)
        return "set its limits";
    if (identity_assume(spawn->identity) < 0)
        return "become its user";
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* a change of user clears this */
    if (chdir(spawn->folder) < 0)
        return "enter its folder";
    restore_signals();
    return NULL;
}

/* execvpe would search the worker's PATH instead of the task's. */
ENDS_IN_EXEC static void search_and_execute(const struct spawn *spawn)
{
    const char *program = spawn->direct[0];
    char path[PATH_MAX];

    if (strchr(program, '/')) {
        execve(program, spawn->direct, spawn->environment);
        return;
    }
    for (const char *folder = spawn->search_path; folder;) {
        size_t length = strcspn(folder, ":");

        if (length + strlen(program) + 2 > sizeof path)
            return;

        char *end = mempcpy(path, folder, length);
        stpcpy(stpcpy(end, length > 0 ? "/" : ""), program);
        execve(path, spawn->direct, spawn->environment);
        if (errno != ENOENT && errno != ENOTDIR)
            return;
        folder = folder[length] ? folder + length + 1 : NULL;
    }
}

ENDS_IN_EXEC static int run_child(void *context)
{
    struct spawn *spawn = context;
    const char *step = prepare(spawn);

    if (!step) {
        if (spawn->direct)
            search_and_execute(spawn);
        execve(spawn->shell[0], spawn->shell, spawn->environment);
        step = "run its interpreter";
    }
    spawn->failure = errno;
    spawn->failed_step = step;
    return CANNOT_RUN;
}

static void start_child(struct spawn *spawn, int sharing)
{
    alignas(16) char stack[STACK_SIZE];

    if (clone(run_child, stack + sizeof stack,
              sharing | CLONE_VFORK | CLONE_PARENT_SETTID | SIGCHLD, spawn, spawn->pid) < 0) {
        spawn->failure = errno;
        spawn->failed_step = "create its process";
    }
}

#ifdef __SANITIZE_THREAD__
/* ThreadSanitizer takes every clone for a fork, so here the child shares this struct alone. Nor can
 * it see that the copy comes before the child's SIGCHLD, on which the loop changes the struct. */
__attribute__((no_sanitize_thread)) void spawn_run(struct spawn *spawn)
{
    struct spawn *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    *shared = *spawn;
    start_child(shared, 0);
    spawn->failure = shared->failure;
    spawn->failed_step = shared->failed_step;
    munmap(shared, sizeof *shared);
}
#else
void spawn_run(struct spawn *spawn)
{
    start_child(spawn, CLONE_VM);
}
#endif
