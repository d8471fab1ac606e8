/* vagus-worker: the order in which its parts start and stop. */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/link.h"
#include "base/log.h"
#include "base/loop.h"
#include "control/state_folder.h"
#include "worker/attempts.h"
#include "worker/clients.h"
#include "worker/closing.h"
#include "worker/flags.h"
#include "worker/forwarder.h"
#include "worker/gpu_watch.h"
#include "worker/groups.h"
#include "worker/head.h"
#include "worker/machine.h"
#include "worker/process.h"
#include "worker/reports.h"
#include "worker/warden.h"

/* The lanes bound each user's threads. This is only the sum that no node reaches. */
enum { MOST_THREADS = 16384, EXIT_CANNOT_START = 2 };
enum { LAST_CALLS_SECONDS = 1 };

static int make_scratch(struct worker *worker, struct error *error)
{
    const char *above = getenv("TMPDIR");

    above = above && above[0] == '/' ? above : "/var/tmp";
    if (file_path(worker->scratch, error, "%s/vagus-worker-XXXXXX", above) < 0)
        return -1;
    if (!mkdtemp(worker->scratch) || chmod(worker->scratch, 0711) < 0)
        return error_system(error, "cannot make a folder in %s, or in another $TMPDIR", above);
    return 0;
}

/* All that a probe does without. The warden forks, so this comes before the loop. */
static int take_over_node(struct worker *worker, int *lock, struct error *error)
{
    const struct worker_settings *settings = worker->settings;

    if (settings->datagram_socket >= 0 && fcntl(settings->datagram_socket, F_SETFD, FD_CLOEXEC) < 0)
        return error_system(error, "--datagram-fd %d", settings->datagram_socket);
    if (folder_create(settings->folder, 0755, error) < 0 ||
        (*lock = folder_lock(settings->folder, "worker.lock", error)) < 0 ||
        folder_of_installation(worker->prefix, error) < 0 || make_scratch(worker, error) < 0)
        return -1;
    worker->groups = worker->slots > 0 ? groups_create(worker->instance) : NULL;
    worker->warden = warden_create(worker, error);
    return worker->warden ? 0 : -1;
}

static int start(struct worker *worker, int *lock, struct error *error)
{
    const struct worker_settings *settings = worker->settings;
    bool only_asks = settings->probe || settings->enrol;

    getrlimit(RLIMIT_NOFILE, &worker->descriptors);
    if (machine_measure(worker, error) < 0 ||
        (!only_asks && take_over_node(worker, lock, error) < 0) ||
        !(worker->base = loop_create(error)))
        return -1;
    worker->offload = offload_create(worker->base, MOST_THREADS);
    worker->lanes = lanes_create(worker);
    worker->reports = reports_create(worker);
    worker->attempts = attempts_create(worker);
    worker->closing = closing_create(worker);
    if (!worker->closing || !worker->offload || !worker->lanes || !worker->reports ||
        !worker->attempts ||
        (settings->datagram_socket >= 0 && !(worker->forwarder = forwarder_create(worker))))
        return error_system(error, "cannot start");
    if (!(worker->processes = processes_create(worker, error)) ||
        (!only_asks && !(worker->clients = clients_create(worker, error))))
        return -1;
    if (!only_asks && settings->gpus.ids.size > 0 &&
        !(worker->gpu_watch = gpu_watch_create(worker)))
        return error_system(error, "cannot watch the GPUs");
    worker->head = head_create(worker, error);
    return worker->head ? 0 : -1;
}

static void stop(struct worker *worker)
{
    worker->stopping = true;
    gpu_watch_destroy(worker->gpu_watch);
    worker->gpu_watch = NULL;
    clients_destroy(worker->clients);
    if (worker->head)
        head_take_leave(worker->head);
    warden_dismiss(worker->warden);
    if (offload_stop(worker->offload, LAST_CALLS_SECONDS) < 0) {
        fflush(stdout);
        _exit(worker->exit_status); /* what a hung call uses cannot be freed */
    }
    offload_destroy(worker->offload);
    worker->offload = NULL;
    lanes_destroy(worker->lanes);
    processes_destroy(worker->processes);
    head_destroy(worker->head);
    closing_destroy(worker->closing);
    attempts_destroy(worker->attempts);
    reports_destroy(worker->reports);
    forwarder_destroy(worker->forwarder);
    warden_destroy(worker->warden);
    groups_destroy(worker->groups);
    loop_destroy(worker->base);
}

/* It then finds the key that it has got for its token. */
static int start_over_if_enrolled(const struct worker *worker, char **words, struct error *error)
{
    char key[PATH_MAX], program[PATH_MAX];

    if (file_path(key, NULL, "%s/" STATE_NODE_KEY, worker->settings->folder) < 0 ||
        access(key, F_OK) < 0)
        return 0;
    if (setrlimit(RLIMIT_NOFILE, &worker->descriptors) == 0 && realpath("/proc/self/exe", program))
        execv(program, words);
    return error_system(error, "cannot start again with its new key");
}

int main(int count, char **words)
{
    struct worker_settings settings;
    struct worker worker = {.settings = &settings, .instance = wire_random_id()};
    struct error error;
    int lock = -1;

    log_open("vagus-worker");
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, LINK_KEPT_HEAP);

    int status = flags_read(&settings, count, words, &error);
    if (status == 0 && (status = start(&worker, &lock, &error)) == 0)
        status = loop_run_unannounced(worker.base, &error);
    stop(&worker);

    if (status == 0 && settings.enrol && !settings.probe)
        status = start_over_if_enrolled(&worker, words, &error);
    if (status < 0)
        log_error("%s", error.text);
    file_close(lock);
    flags_release(&settings);
    return status < 0 ? EXIT_CANNOT_START : worker.exit_status;
}
