#include "control/ranks/local.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utlist.h>

#include "base/cgroup/cgroup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/link.h"
#include "base/loop.h"
#include "control/ranks/coordinator.h"
#include "control/ranks/protocol.h"

struct rank {
    struct rank *prev, *next;
    struct local_job *job;
    uint32_t member;
    struct link *session;
    int process; /* a pidfd, which the program's own wait() or SIGCHLD handler cannot confuse */
    struct event *exited;
};

struct local_job {
    struct event_base *base;
    struct local_settings settings;
    struct coordinator *coordinator;
    struct event *tick;
    struct rank *ranks;
    uint32_t next_member;
    size_t running;
    struct utsname machine;
};

static void send_frame(void *rank, uint16_t type, const void *body, size_t size)
{
    link_send(((struct rank *)rank)->session, type, body, size);
}

static size_t backlog(void *rank)
{
    return link_backlog(((struct rank *)rank)->session);
}

static void on_frame(void *context, uint16_t type, struct unpack *body)
{
    struct rank *rank = context;
    struct local_job *job = rank->job;

    coordinator_frame(job->coordinator, rank, rank->member, job->machine.nodename, type, body);
}

static void on_closed(void *context, const char *why UNUSED)
{
    struct rank *rank = context;

    coordinator_session_closed(rank->job->coordinator, rank, rank->member);
    link_destroy(rank->session);
    rank->session = NULL;
}

static void remove_rank(struct rank *rank)
{
    DL_DELETE(rank->job->ranks, rank);
    link_destroy(rank->session);
    loop_free_event(rank->exited);
    file_close(rank->process);
    free(rank);
}

static void on_exited(evutil_socket_t process, short what UNUSED, void *context)
{
    struct rank *rank = context;
    struct local_job *job = rank->job;
    uint32_t member = rank->member;
    siginfo_t end = {.si_code = CLD_EXITED};
    char text[TASK_OUTCOME_TEXT_SIZE];

    waitid(P_PIDFD, process, &end, WEXITED);

    enum task_outcome outcome = end.si_code == CLD_EXITED ? TASK_EXITED : TASK_SIGNALLED;
    coordinator_task_ended(job->coordinator, member,
                           task_outcome_text(outcome, end.si_status, text));
    remove_rank(rank);
    job->running--;
    job->settings.ended(job->settings.context, member, outcome, end.si_status);
}

/* Stores the rank's end of its session in `far_end`. */
static struct rank *add_rank(struct local_job *job, int *far_end, struct error *error)
{
    static const struct link_handlers handlers = {.frame = on_frame, .closed = on_closed};
    struct rank *rank = malloc(sizeof *rank);
    int ends[2] = {-1, -1};

    if (rank && socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0) {
        *rank = (struct rank){.job = job, .member = job->next_member, .process = -1};
        rank->session = link_from_socket(job->base, ends[0], &handlers, rank);
        if (rank->session) {
            DL_APPEND(job->ranks, rank);
            job->next_member++;
            *far_end = ends[1];
            return rank;
        }
    }
    error_system(error, "cannot set up rank %u", job->next_member);
    file_close(ends[1]);
    free(rank);
    return NULL;
}

static char **environment_with(char *entry)
{
    size_t count = 0, kept = 0;

    while (environ[count])
        count++;

    char **environment = calloc(count + 2, sizeof *environment);
    if (!environment)
        return NULL;
    environment[kept++] = entry;
    for (size_t i = 0; i < count; i++)
        if (strncmp(environ[i], entry, strcspn(entry, "=") + 1) != 0)
            environment[kept++] = environ[i];
    return environment;
}

/* Returns an errno. */
static int spawn(const char *program, char *const *argv, int session, bool reads_input, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    struct stat status;
    sigset_t signals;
    char entry[64];

    if (fstat(session, &status) < 0)
        return errno;
    snprintf(entry, sizeof entry, RANK_SOCKET_VARIABLE "=%d:%ju", session,
             (uintmax_t)status.st_ino);

    char **environment = environment_with(entry);
    if (!environment)
        return ENOMEM;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, session, session); /* keeps it open across exec */
    if (!reads_input)
        posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    int code = posix_spawnp(pid, program, &actions, &attributes, argv, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    free(environment);
    return code;
}

static int watch(struct rank *rank, pid_t pid)
{
    rank->process = pidfd_open(pid, 0);
    if (rank->process >= 0)
        rank->exited = event_new(rank->job->base, rank->process, EV_READ, on_exited, rank);
    if (rank->exited && event_add(rank->exited, NULL) == 0)
        return 0;

    int code = errno;
    if (code != ESRCH && kill(pid, SIGKILL) == 0)
        waitpid(pid, NULL, 0);
    return code;
}

static int start_rank(void *context, const struct rank_order *order, uint32_t *member,
                      struct error *error)
{
    struct local_job *job = context;
    const char *const shell[] = {"/bin/sh", "-c", order->command, NULL};
    const char *program = order->command[0] ? shell[0] : job->settings.program;
    char *const *argv = order->command[0] ? (char *const *)shell : job->settings.argv;
    int session;
    pid_t pid = 0;

    if (order->node[0] && strcmp(order->node, job->machine.nodename) != 0)
        return error_set(error, ENOENT, "there is no node %s: this job runs without a cluster",
                         order->node);

    struct rank *rank = add_rank(job, &session, error);
    if (!rank)
        return -1;

    int code = spawn(program, argv, session, rank->member == 0, &pid);
    close(session);
    if (code == 0)
        code = watch(rank, pid);
    if (code != 0) {
        remove_rank(rank);
        return error_set(error, code, "cannot run %s: %s", program, strerror(code));
    }
    job->running++;
    *member = rank->member;
    return 0;
}

static void on_tick(evutil_socket_t socket UNUSED, short what UNUSED, void *job)
{
    coordinator_tick(((struct local_job *)job)->coordinator, clock_monotonic());
}

static int start_job(struct local_job *job, struct error *error)
{
    static const struct coordinator_host host = {send_frame, backlog, start_rank};
    uint32_t member;

    uname(&job->machine);
    job->coordinator = coordinator_create(&host, job, job->settings.ranks, error);
    if (!job->coordinator)
        return -1;
    job->tick = loop_every(job->base, 1, on_tick, job);
    if (!job->tick)
        return error_no_memory(error);
    if (job->settings.own_session && !add_rank(job, job->settings.own_session, error))
        return -1;
    while (job->next_member < job->settings.ranks)
        if (start_rank(job, &(struct rank_order){.command = "", .node = ""}, &member, error) < 0)
            return -1;
    return 0;
}

struct local_job *local_job_create(struct event_base *base, const struct local_settings *settings,
                                   struct error *error)
{
    struct local_job *job = malloc(sizeof *job);

    if (!job) {
        error_no_memory(error);
        return NULL;
    }
    *job = (struct local_job){.base = base, .settings = *settings};
    if (start_job(job, error) == 0)
        return job;
    local_job_destroy(job);
    return NULL;
}

void local_job_destroy(struct local_job *job)
{
    int saved_errno = errno;
    struct rank *rank, *following;
    siginfo_t end;

    if (!job)
        return;
    local_job_signal(job, SIGKILL);
    DL_FOREACH_SAFE (job->ranks, rank, following) {
        if (rank->process >= 0)
            waitid(P_PIDFD, rank->process, &end, WEXITED);
        remove_rank(rank);
    }
    coordinator_destroy(job->coordinator);
    loop_free_event(job->tick);
    free(job);
    errno = saved_errno;
}

size_t local_job_running(const struct local_job *job)
{
    return job->running;
}

void local_job_signal(struct local_job *job, int signal)
{
    struct rank *rank;

    DL_FOREACH (job->ranks, rank)
        if (rank->process >= 0) // NOLINT(clang-analyzer-unix.Malloc): a freed rank is unlinked
            pidfd_send_signal(rank->process, signal, NULL, 0);
}

bool local_job_excuses(const struct local_job *job, uint32_t member)
{
    return coordinator_excuses(job->coordinator, member);
}

uint32_t local_job_usual_size(void)
{
    struct cgroup_limits limits;

    cgroup_read_limits("/proc", "/sys", &limits);
    return fmin(ceil(cgroup_usable_cores(&limits)), RANKS_MOST_AT_ONCE);
}
