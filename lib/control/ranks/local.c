#include "control/ranks/local.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <utlist.h>

#include "base/cgroup/cgroup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/link.h"
#include "base/loop.h"
#include "base/pidfd.h"
#include "control/ranks/child.h"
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

    coordinator_session_closed(rank->job->coordinator, rank, rank->member, 0);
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
    struct child_end end = child_reap(process);
    char text[TASK_OUTCOME_TEXT_SIZE];

    coordinator_task_ended(job->coordinator, member,
                           task_outcome_text(end.outcome, end.code, text));
    remove_rank(rank);
    job->running--;
    job->settings.ended(job->settings.context, member, end.outcome, end.code);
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

static int run_rank(struct rank *rank, const struct child_settings *settings, struct error *error)
{
    pid_t pid;

    rank->process = child_spawn(settings, &pid, error);
    if (rank->process < 0)
        return -1;
    rank->exited = event_new(rank->job->base, rank->process, EV_READ, on_exited, rank);
    if (rank->exited && event_add(rank->exited, NULL) == 0)
        return 0;
    pidfd_signal(rank->process, SIGKILL);
    child_reap(rank->process);
    return error_no_memory(error);
}

static int start_rank(void *context, const struct rank_order *order, uint32_t *member,
                      struct error *error)
{
    struct local_job *job = context;
    const char *const shell[] = {"/bin/sh", "-c", order->command, NULL};
    const char *program = order->command[0] ? shell[0] : job->settings.program;
    char *const *argv = order->command[0] ? (char *const *)shell : job->settings.argv;
    int session;

    if (order->node[0] && strcmp(order->node, job->machine.nodename) != 0)
        return error_set(error, ENOENT, "there is no node %s: this job runs without a cluster",
                         order->node);

    struct rank *rank = add_rank(job, &session, error);
    if (!rank)
        return -1;

    struct child_settings settings = {program, argv, RANK_SOCKET_VARIABLE, session,
                                      .reads_input = rank->member == 0};
    int status = run_rank(rank, &settings, error);
    file_close(session);
    if (status < 0) {
        remove_rank(rank);
        return -1;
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

    if (!job)
        return;
    local_job_signal(job, SIGKILL);
    DL_FOREACH_SAFE (job->ranks, rank, following) {
        if (rank->process >= 0)
            child_reap(rank->process);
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
            pidfd_signal(rank->process, signal);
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
