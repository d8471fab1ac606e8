#include "local/local.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/log.h"
#include "cluster/keys.h"
#include "cluster/node.h"
#include "control/client/query.h"
#include "control/state_folder.h"

enum { LARGEST_LOG = 1 << 20 };

int local_or_find_cluster(bool *local, const char *dir, char socket[PATH_MAX], struct error *error)
{
    if (*local || client_find(dir, socket, error) == 0)
        return 0;
    if (errno != ENOENT)
        return -1;
    log_info("no cluster found, so this runs on this machine's cores");
    *local = true;
    return 0;
}

static int start_dispatcher(struct supervisor *supervisor, const char *folder,
                            char head[ADDRESS_TEXT_SIZE], struct error *error)
{
    struct service dispatcher = {.title = "the dispatcher"};
    struct address address;

    service_add(&dispatcher, "vagus-dispatcher", "--dir", folder, "--listen", "127.0.0.1:0", NULL);
    if (supervisor_start(supervisor, &dispatcher, error) < 0 ||
        supervisor_await(supervisor, error) < 0 || keys_read_listener(folder, &address, error) < 0)
        return -1;
    address_text(&address, head);
    return 0;
}

static int start_worker(struct supervisor *supervisor, const char *folder, const char *head,
                        uint32_t slots, struct error *error)
{
    struct service worker = {.title = "the worker"};
    char name[NODE_NAME_SIZE], own_folder[PATH_MAX], key[PATH_MAX], count[16];

    if (node_choose_name(&(struct node_options){0}, name, NULL) < 0)
        snprintf(name, sizeof name, "localhost");
    if (file_path(own_folder, error, "%s/node", folder) < 0 ||
        file_path(key, error, "%s/%s", folder, STATE_CLUSTER_KEY) < 0 ||
        folder_create(own_folder, 0700, error) < 0)
        return -1;
    service_add(&worker, "vagus-worker", "--dir", own_folder, "--head", head, "--key", key,
                "--name", name, "--allow-root", NULL);
    snprintf(count, sizeof count, "%u", slots < NODE_MOST_SLOTS ? slots : NODE_MOST_SLOTS);
    if (slots > 0)
        service_add(&worker, "--slots", count, NULL);
    return supervisor_start(supervisor, &worker, error) < 0 ? -1
                                                            : supervisor_await(supervisor, error);
}

/* The daemons' messages go to a file: they are noise to someone who asked for no cluster. */
static int divert_messages(const char *log_path, struct error *error)
{
    int log = open(log_path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    bool diverted = log >= 0 && dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0;

    file_close(log);
    return diverted ? 0 : error_system(error, "cannot write %s", log_path);
}

static void add_last_message(const char *log_path, struct error *error)
{
    struct pack log = {0};

    if (file_read(log_path, LARGEST_LOG, &log, NULL) == 0 && log.size > 0) {
        log.data[log.size - 1] = '\0';

        const char *newline = strrchr((char *)log.data, '\n');
        error_prefix(error, "%s; ", newline ? newline + 1 : (char *)log.data);
    }
    pack_release(&log);
}

/* Writes a struct error to `verdict`: an empty one when the cluster is ready. */
static void supervise(const char *folder, uint32_t slots, pid_t parent, int verdict)
{
    struct error error = {""};
    char log_path[PATH_MAX] = "", head[ADDRESS_TEXT_SIZE];

    setsid();
    close_range(STDERR_FILENO + 1, (unsigned)verdict - 1, 0); /* pipes must see the client go */
    close_range((unsigned)verdict + 1, UINT_MAX, 0);
    signal(SIGPIPE, SIG_IGN);

    struct supervisor *supervisor = supervisor_create(&error);
    prctl(PR_SET_PDEATHSIG, SIGTERM);

    bool ready = supervisor && getppid() == parent &&
                 file_path(log_path, &error, "%s/log", folder) == 0 &&
                 divert_messages(log_path, &error) == 0 &&
                 start_dispatcher(supervisor, folder, head, &error) == 0 &&
                 start_worker(supervisor, folder, head, slots, &error) == 0;
    if (ready)
        error.text[0] = '\0';
    else
        add_last_message(log_path, &error);
    if (file_write_all(verdict, &error, sizeof error) == 0 && ready)
        supervisor_run(supervisor);
    supervisor_destroy(supervisor);
    folder_remove(folder, NULL);
}

int local_start(struct local_cluster *cluster, uint32_t slots, struct error *error)
{
    struct error verdict = {"its supervisor has died"};
    char folder[PATH_MAX];
    pid_t parent = getpid();
    int ends[2] = {-1, -1};

    if (folder_create_temporary(folder, error) < 0)
        return -1;
    if (file_path(cluster->socket, NULL, "%s/%s", folder, STATE_CONTROL_SOCKET) < 0 ||
        pipe2(ends, O_CLOEXEC) < 0 || (cluster->supervisor = fork()) < 0) {
        error_system(&verdict, "cannot start a process");
        rmdir(folder);
    } else if (cluster->supervisor == 0) {
        supervise(folder, slots, parent, ends[1]);
        _exit(EXIT_SUCCESS);
    }
    file_close(ends[1]);

    bool ready = read(ends[0], &verdict, sizeof verdict) == sizeof verdict && !verdict.text[0];
    file_close(ends[0]);
    return ready ? 0 : error_set(error, ECHILD, "cannot run on this machine: %s", verdict.text);
}

void local_stop(struct local_cluster *cluster)
{
    if (cluster->supervisor <= 0)
        return;
    kill(cluster->supervisor, SIGTERM);
    while (waitpid(cluster->supervisor, NULL, 0) < 0 && errno == EINTR)
        continue;
    cluster->supervisor = 0;
}
