#include <signal.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "base/file.h"
#include "base/pidfd.h"
#include "control/ranks/child.h"
#include "farm/pool/member.h"
#include "farm/pool/pool.h"

/* In a process group of its own, so that Ctrl-C is the leader's to act on. */
static int spawn(const struct pool *pool, struct pool_worker *worker, int socket,
                 struct error *error)
{
    bool sets_threads = pool->request.spec.cpus > 0 && !getenv("OMP_NUM_THREADS");
    char **argv = string_list_array(string_list_of(&pool->command), 0), threads[32];

    if (!argv)
        return error_no_memory(error);
    snprintf(threads, sizeof threads, "OMP_NUM_THREADS=%u", pool->slots);

    struct child_settings settings = {argv[0],
                                      argv,
                                      MEMBER_SOCKET_VARIABLE,
                                      socket,
                                      sets_threads ? threads : NULL,
                                      .leads_group = true};
    worker->process = child_spawn(&settings, &worker->pid, error);
    free(argv);
    return worker->process;
}

static int start(struct pool *pool, struct pool_worker *worker, struct error *error)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_system(error, "cannot connect a worker");

    int status = pool_connect(pool, worker, ends[0]) < 0
                     ? error_system(error, "cannot connect a worker")
                     : spawn(pool, worker, ends[1], error);
    file_close(ends[1]);
    if (status >= 0 &&
        pool_watch(pool, EPOLL_CTL_ADD, worker->process, SOURCE_PROCESS, worker->peer) < 0)
        return error_system(error, "cannot watch a worker");
    return status;
}

static void fail_to_start(struct pool *pool, struct pool_worker *worker, const char *why)
{
    pool_lose(pool, worker, why);
    pool_give_up(pool, why);
}

void children_add(struct pool *pool, struct pool_worker *worker)
{
    struct error error;

    if (start(pool, worker, &error) < 0)
        fail_to_start(pool, worker, error.text);
}

/* Until it is reaped, its number cannot become another group's. */
static struct child_end end_group(struct pool *pool, struct pool_worker *worker)
{
    if (pidfd_signal(worker->process, 0) == 0)
        kill(-worker->pid, SIGKILL);

    struct child_end end = child_reap(worker->process);
    pool_watch(pool, EPOLL_CTL_DEL, worker->process, SOURCE_PROCESS, worker->peer);
    file_close(worker->process);
    worker->process = -1;
    return end;
}

void children_kill(struct pool *pool, struct pool_worker *worker)
{
    if (worker->process >= 0)
        end_group(pool, worker);
}

void children_take_end(struct pool *pool, struct pool_worker *worker)
{
    struct child_end end = end_group(pool, worker);
    char outcome[TASK_OUTCOME_TEXT_SIZE];
    struct error why;

    pool_drain(pool, worker);
    task_outcome_text(end.outcome, end.code, outcome);
    if (worker->has_spoken) {
        pool_lose(pool, worker, outcome);
    } else {
        error_set(&why, 0, "a worker cannot start on this machine: %s", outcome);
        fail_to_start(pool, worker, why.text);
    }
}
