/* The child borrows the worker's memory until it calls exec, which makes a start several times
 * cheaper than fork. So it makes system calls only, and writes to nothing but its spawn and call.
 * posix_spawn works in the same way, but cannot change user, limits or cgroup. */
#include "worker/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/sched.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

/* A frame that never returns would leave AddressSanitizer's guard zones on the parent's stack. */
#define ENDS_IN_EXEC __attribute__((no_sanitize_address))

enum { STACK_SIZE = 64 << 10, CANNOT_RUN = 127 };

void spawn_hasten_thread(void)
{
    enum { SHORTEST_SLICE_NANOSECONDS = 100 * 1000 };
    static _Thread_local bool is_hastened;
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime, deadline, period;
    } attributes; /* struct sched_attr, which glibc lacks */

    if (is_hastened)
        return;
    is_hastened = true;

    /* Tasks are not to inherit the slice. That flag would also take a negative nice from them. */
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) < 0 ||
        attributes.policy != SCHED_OTHER || attributes.nice < 0)
        return;
    attributes.flags = SCHED_FLAG_RESET_ON_FORK;
    attributes.runtime = SHORTEST_SLICE_NANOSECONDS;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

int spawn_keep_from_children(int file)
{
    enum { ABOVE_ALL_OTHERS = 32768 };
    struct rlimit limit;

    if (file < 0 || getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return file;

    int high = fcntl(file, F_DUPFD_CLOEXEC, (int)MIN(limit.rlim_cur / 8 * 7, ABOVE_ALL_OTHERS));
    if (high < 0)
        return file;
    file_close(file);
    return high;
}

/* The child shares the worker's descriptors until this, which copies only those up to its own. */
static int copy_descriptors(const struct spawn *spawn)
{
    int highest = MAX(spawn->outputs[0], spawn->outputs[1]);

    return close_range((unsigned)highest + 1, ~0U, CLOSE_RANGE_UNSHARE);
}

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
    for (size_t i = 0; i < spawn->ulimits->count; i++)
        if (setrlimit(spawn->ulimits->items[i].resource, &spawn->ulimits->items[i].limit) < 0)
            return -1;
    return spawn->cpu_seconds > 0 ? setrlimit(RLIMIT_CPU, &cpu) : 0;
}

/* When memory runs out the kernel is to take a task, and first one that has asked for none. */
static void offer_to_oom_killer(struct spawn *spawn)
{
    const char *score = spawn->has_memory_request ? "800" : "1000";
    int file = open("/proc/self/oom_score_adj", O_WRONLY);

    if (file_write_all(file, score, strlen(score)) == 0)
        spawn->written += strlen(score);
    file_close(file);
}

/* The worker's handlers must not run here, and what it ignores a task must not. */
static void restore_signals(void)
{
    static const int altered[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGPIPE,
                                  SIGTERM, SIGCHLD, SIGUSR1, SIGUSR2};
    struct sigaction usual = {.sa_handler = SIG_DFL};
    sigset_t none;

    for (size_t i = 0; i < sizeof altered / sizeof *altered; i++)
        sigaction(altered[i], &usual, NULL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Returns the step that failed, or NULL. */
static const char *prepare(struct spawn *spawn)
{
    setsid();

    int written = spawn->group && !spawn->born_in_group ? group_enter(spawn->group) : 0;
    if (written < 0)
        return "join its cgroup";
    spawn->written = (size_t)written;
    if (copy_descriptors(spawn) < 0 || connect_streams(spawn) < 0)
        return "connect its streams";
    if (spawn->is_wrapped && (spawn->wrapper = open(spawn->shell[0], O_PATH | O_CLOEXEC)) < 0)
        return "find its wrapper";
    offer_to_oom_killer(spawn);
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

/* Returns only if it fails. */
ENDS_IN_EXEC static void execute(const struct spawn *spawn, const char *path, char *const *words)
{
    char whole[2 * PATH_MAX];
    const char *place = path;

    if (path[0] != '/' && strlen(spawn->folder) + strlen(path) + 2 <= sizeof whole) {
        stpcpy(stpcpy(stpcpy(whole, spawn->folder), "/"), path);
        place = whole;
    }
    errno = EAGAIN;
    if (call_visit(spawn->call, place) == 0)
        execve(path, words, spawn->environment);
}

/* execvpe would search the worker's PATH instead of the task's. */
ENDS_IN_EXEC static void search_and_execute(const struct spawn *spawn)
{
    const char *program = spawn->direct[0];
    char path[PATH_MAX];

    if (strchr(program, '/')) {
        execute(spawn, program, spawn->direct);
        return;
    }
    for (const char *folder = spawn->search_path; folder;) {
        size_t length = strcspn(folder, ":");

        if (length + strlen(program) + 2 > sizeof path)
            return;

        char *end = mempcpy(path, folder, length);
        stpcpy(stpcpy(end, length > 0 ? "/" : ""), program);
        execute(spawn, path, spawn->direct);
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
        if (spawn->is_wrapped)
            fexecve(spawn->wrapper, spawn->shell, spawn->environment);
        else
            execute(spawn, spawn->shell[0], spawn->shell);
        step = "run its interpreter";
    }
    if (spawn->call->refused) {
        __atomic_store_n(spawn->pid, 0, __ATOMIC_RELAXED);
    } else {
        spawn->failure = errno;
        spawn->failed_step = step;
    }
    return CANNOT_RUN;
}

#ifdef __x86_64__
/* Moving a process into a group of v2 can take tens of milliseconds, while being born there is
 * free. glibc has no clone3, and syscall() will not do: as after vfork, the child runs on this
 * stack, and must not return from a function. Returns whether there is a child. */
ENDS_IN_EXEC static bool start_child_in_group(struct spawn *spawn, int flags, int group)
{
    struct clone_args arguments = {.flags = (uint64_t)flags | CLONE_INTO_CGROUP,
                                   .parent_tid = (uintptr_t)spawn->pid,
                                   .exit_signal = SIGCHLD,
                                   .cgroup = (uint64_t)group};
    int (*volatile child)(void *) = run_child; /* not inlined, so it has a frame of its own */
    long result = SYS_clone3;

    spawn->born_in_group = true;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"(&arguments), "S"(sizeof arguments)
                     : "rcx", "r11", "memory");
    if (result == 0)
        _exit(child(spawn));
    spawn->born_in_group = result > 0;
    return result > 0;
}
#endif

static void start_child(struct spawn *spawn, int sharing)
{
    alignas(16) char stack[STACK_SIZE];
    int flags = sharing | CLONE_FILES | CLONE_VFORK | CLONE_PARENT_SETTID;

#ifdef __x86_64__
    int group = spawn->group ? group_descriptor(spawn->group) : -1;
    if (group >= 0 && start_child_in_group(spawn, flags, group))
        return;
#endif
    if (clone(run_child, stack + sizeof stack, flags | SIGCHLD, spawn, spawn->pid) < 0) {
        spawn->failure = errno;
        spawn->failed_step = "create its process";
    }
}

#ifdef __SANITIZE_THREAD__
/* ThreadSanitizer takes every clone for a fork, so here the child shares this struct alone. Nor can
 * it see that the copy comes before the child's SIGCHLD, on which the loop changes the struct. */
__attribute__((no_sanitize_thread)) static void run_and_wait(struct spawn *spawn)
{
    struct spawn *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    *shared = *spawn;
    start_child(shared, 0);
    spawn->written = shared->written;
    spawn->failure = shared->failure;
    spawn->failed_step = shared->failed_step;
    munmap(shared, sizeof *shared);
}
#else
static void run_and_wait(struct spawn *spawn)
{
    start_child(spawn, CLONE_VM);
}
#endif

void spawn_run(struct spawn *spawn, struct call *call)
{
    spawn_hasten_thread();
    spawn->call = call;
    if (call_visit(call, spawn->folder) == 0)
        run_and_wait(spawn);
}
