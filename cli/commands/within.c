/* vagus within: a private cluster of a Slurm allocation, for one script. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/log.h"
#include "cluster/grant.h"
#include "cluster/keys.h"
#include "cluster/node.h"
#include "control/client/query.h"
#include "control/state_folder.h"
#include "listing/ask.h"

extern const struct command command_within;

static const double LOOK_SECONDS = 0.02, JOINING_SECONDS = 300, LEAVING_SECONDS = 30;

enum { LARGEST_LOG = 16 << 20 };
enum { OPTION_LISTEN = NODE_OPTION_END };

static const struct option options[] = {
    NODE_WORKER_OPTIONS,
    {"dir", required_argument, NULL, NODE_OPTION_DIR},
    {"listen", required_argument, NULL, OPTION_LISTEN},
    {0},
};

struct cluster {
    struct node_options node;
    const char *listen;
    struct pack names;
    char folder[PATH_MAX], socket[PATH_MAX];
    int log; /* of all the daemons */
    struct supervisor *supervisor;
};

static int make_folder(struct cluster *cluster, struct error *error)
{
    const char *named = cluster->node.dir;
    char path[PATH_MAX];

    if ((named ? folder_create(named, 0700, error) : folder_create_temporary(path, error)) < 0)
        return -1;
    if (!realpath(named ? named : path, cluster->folder))
        return error_system(error, "cannot enter the folder %s", named ? named : path);
    if (file_path(cluster->socket, error, "%s/" STATE_CONTROL_SOCKET, cluster->folder) < 0 ||
        file_path(path, error, "%s/log", cluster->folder) < 0)
        return -1;
    cluster->log = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600);
    return cluster->log < 0 ? error_system(error, "cannot write %s", path) : 0;
}

/* Uses free ports and unicast: other people's jobs may hold the usual ports, and their nodes would
 * hear a multicast. */
static int start_head(struct cluster *cluster, struct error *error)
{
    struct service up = {.title = "the head", .output = cluster->log};

    service_add(&up, "vagus", "up", "--dir", cluster->folder, "--nodes=0", "--listen",
                cluster->listen, "--unicast", "--port=0", "--http-port=0", "--metrics-port=0",
                "--xml-port=0", "--query-port=0", NULL);
    return supervisor_start(cluster->supervisor, &up, error) < 0
               ? -1
               : supervisor_await(cluster->supervisor, error);
}

/* Returns a file in memory, with a line for each node. */
static int write_keys(const struct cluster *cluster, struct error *error)
{
    char folder[PATH_MAX], text[KEY_TEXT_SIZE];
    struct key cluster_key, key;

    if (keys_load_cluster(cluster->folder, folder, &cluster_key, error) < 0)
        return -1;

    int keys = memfd_create("keys", MFD_CLOEXEC);
    STRING_LIST_EACH (name, string_list_of(&cluster->names))
        if (key_for_node(&cluster_key, name, &key, NULL) == 0)
            dprintf(keys, "%s", key_text(&key, text));
    return lseek(keys, 0, SEEK_SET) < 0 ? error_system(error, "cannot hand out the keys") : keys;
}

/* The nodes need Slurm's own srun, while the script keeps whichever its PATH leads to. */
static int start_with_slurm(struct cluster *cluster, struct service *nodes, struct error *error)
{
    char *path = getenv("PATH");

    if (path)
        path = strdupa(path);
    grant_uncover_slurm();

    int status = supervisor_start(cluster->supervisor, nodes, error);
    return path && setenv("PATH", path, true) < 0 ? error_no_memory(error) : status;
}

static int start_nodes(struct cluster *cluster, struct error *error)
{
    struct service nodes = {.title = "srun", .output = cluster->log, .runs_once = true};
    char head[ADDRESS_PUBLIC_SIZE];
    struct address address;

    if (keys_find_listener(cluster->folder, &address, error) < 0 ||
        (nodes.input = write_keys(cluster, error)) < 0)
        return -1;

    int keys = nodes.input;
    service_add(&nodes, "../libexec/vagus/vagus-slurm-nodes", address_public_text(&address, head),
                NULL);
    service_add_all(&nodes, &cluster->node.worker);

    int status = start_with_slurm(cluster, &nodes, error);
    file_close(keys);
    return status;
}

static size_t count_nodes_up(const struct cluster *cluster)
{
    json_t *nodes = client_query(cluster->socket, json_pack("{ss}", "op", "nodes"), NULL);
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(nodes); i++)
        count += json_is_number(json_object_get(json_array_get(nodes, i), "connected"));
    json_decref(nodes);
    return count;
}

static int await_nodes(const struct cluster *cluster, struct error *error)
{
    size_t wanted = string_list_count(string_list_of(&cluster->names)), count;
    double deadline = clock_monotonic() + JOINING_SECONDS;

    while ((count = count_nodes_up(cluster)) < wanted)
        if (!supervisor_run_for(cluster->supervisor, LOOK_SECONDS) ||
            clock_monotonic() > deadline || supervisor_is_interrupted(cluster->supervisor))
            return error_set(error, ECHILD, "only %zu of the allocation's %zu nodes have joined",
                             count, wanted);
    return 0;
}

/* Asks the nodes to leave. Stopping srun instead would kill them with their files still on their
 * disks. */
static void dismiss_nodes(const struct cluster *cluster)
{
    double deadline = clock_monotonic() + LEAVING_SECONDS;

    STRING_LIST_EACH (name, string_list_of(&cluster->names))
        json_decref(client_query(cluster->socket,
                                 json_pack("{ss ss}", "op", "dismiss", "node", name), NULL));
    while (supervisor_run_for(cluster->supervisor, LOOK_SECONDS) && clock_monotonic() < deadline)
        ;
}

/* `vagus wait` does not report jobs that had ended before it began. */
static bool has_failed_job(const struct cluster *cluster, const char *state, double since)
{
    json_t *jobs = client_query(
        cluster->socket,
        json_pack("{ss ss sf si}", "op", "jobs", "state", state, "since", since, "limit", INT_MAX),
        NULL);
    bool found = false;

    for (size_t i = 0; i < json_array_size(jobs) && !found; i++) {
        const json_t *job = json_array_get(jobs, i);

        found = strcmp(json_get_text(job, "kind"), "batch") == 0 &&
                json_number_value(json_object_get(job, "submitted")) >= since;
        if (found)
            log_error("job %lld has ended as %s", json_integer_value(json_object_get(job, "id")),
                      state);
    }
    json_decref(jobs);
    return found;
}

/* A script here that is not executable, or not on PATH, runs all the same, as under sbatch. */
static int run_script(const struct cluster *cluster, char **words, struct error *error)
{
    static char self[] = "/proc/self/exe", wait[] = "wait", bash[] = "bash";
    static char *const wait_for_jobs[] = {self, wait, NULL};
    char here[PATH_MAX];
    double began = clock_wall();
    struct stat file;

    if (stat(words[0], &file) == 0 && S_ISREG(file.st_mode) && realpath(words[0], here)) {
        words[0] = here;
        if (access(here, X_OK) < 0)
            *--words = bash; /* over the command's own name, or its last option */
    }
    if (setenv("VAGUS_DIR", cluster->folder, true) < 0)
        return error_no_memory(error);

    int status = supervisor_run_beside(cluster->supervisor, words, error);
    if (status == 0 && !supervisor_is_interrupted(cluster->supervisor))
        status = supervisor_run_beside(cluster->supervisor, wait_for_jobs, error);
    if (status == 0 &&
        (has_failed_job(cluster, "failed", began) || has_failed_job(cluster, "unrunnable", began)))
        return W_EXITCODE(EXIT_TASK_FAILED, 0);
    return status;
}

/* Their process ids, each with a blank after it. */
static void list_children(struct pack *list)
{
    char path[PATH_MAX];

    pack_release(list);
    if (file_path(path, NULL, "/proc/self/task/%d/children", getpid()) == 0)
        file_read(path, LARGEST_LOG, list, NULL);
}

static bool is_among(const struct pack *list, long pid)
{
    for (char *rest = (char *)list->data; list->size > 0 && strchr(rest, ' '); rest++)
        if (strtol(rest, &rest, 10) == pid)
            return true;
    return false;
}

/* What the script has left running has become our children, and may wait for the head for ever.
 * Those that we `inherited` are the shell's, as in `vagus within > >(tee log)`. */
static void end_leftovers(const struct pack *inherited)
{
    struct pack children = {0};

    for (bool found = true; found;) {
        found = false;
        list_children(&children);
        for (char *rest = (char *)children.data; children.size > 0 && strchr(rest, ' '); rest++) {
            pid_t pid = (pid_t)strtol(rest, &rest, 10);

            if (pid > 0 && !is_among(inherited, pid) && kill(pid, SIGKILL) == 0)
                found |= waitpid(pid, NULL, 0) == pid;
        }
    }
    pack_release(&children);
}

static void show_log(const struct cluster *cluster)
{
    struct pack log = {0};
    char path[PATH_MAX];

    if (file_path(path, NULL, "%s/log", cluster->folder) == 0 &&
        file_read(path, LARGEST_LOG, &log, NULL) == 0)
        fwrite(log.data, 1, log.size, stderr);
    pack_release(&log);
}

/* Returns a status as from wait(2). */
static int serve(struct cluster *cluster, char **words, struct error *error)
{
    if (make_folder(cluster, error) < 0 || !(cluster->supervisor = supervisor_create(error)))
        return -1;
    if (start_head(cluster, error) < 0 || start_nodes(cluster, error) < 0 ||
        await_nodes(cluster, error) < 0) {
        show_log(cluster);
        return -1;
    }

    int status = run_script(cluster, words, error);
    dismiss_nodes(cluster);
    return status;
}

static int read_request(struct cluster *cluster, int argc, char **argv, struct error *error)
{
    const char *nodes = getenv("SLURM_JOB_NODELIST");

    for (int option;
         (option = command_next_option(&command_within, argc, argv, "+", options)) != -1;) {
        if (option == OPTION_LISTEN)
            cluster->listen = optarg;
        else if (node_read_option(&cluster->node, option, optarg, error) < 0)
            return -1;
    }
    if (optind == argc)
        return error_set(error, EINVAL, "name a script or a program");
    if (!nodes)
        return error_set(error, EINVAL,
                         "this is no allocation of Slurm's; run it under sbatch or salloc");
    return key_expand_node_names(nodes, &cluster->names, error);
}

static int run(int argc, char **argv)
{
    struct cluster cluster = {.listen = "0.0.0.0", .log = -1};
    struct pack inherited = {0};
    struct error error;
    int ending = -1, status = EXIT_DONE;

    list_children(&inherited);
    if (read_request(&cluster, argc, argv, &error) < 0)
        status = command_misused(&command_within, "%s", error.text);
    else if ((ending = serve(&cluster, argv + optind, &error)) < 0)
        status = command_failed(&error);
    supervisor_destroy(cluster.supervisor);
    end_leftovers(&inherited);
    pack_release(&inherited);
    file_close(cluster.log);
    if (!cluster.node.dir && cluster.folder[0])
        folder_remove(cluster.folder, NULL);
    service_release(&cluster.node.worker);
    pack_release(&cluster.names);
    return ending < 0 ? status : WIFSIGNALED(ending) ? 128 + WTERMSIG(ending) : WEXITSTATUS(ending);
}

const struct command command_within = {
    .name = "within",
    .topic = TOPIC_CLUSTER,
    .summary = "run a script against a private cluster of a Slurm allocation",
    .help = "Usage: vagus within [OPTION...] SCRIPT [ARGUMENT...]\n"
            "Under sbatch or salloc: starts a head here and a node on each machine of the\n"
            "allocation, runs the script, waits for the jobs that it has left queued, and ends.\n"
            "The nodes keep to the cores, memory and GPUs that Slurm has granted.\n"
            "\n" NODE_WORKER_OPTIONS_HELP
            "  --listen ADDRESS       where the nodes reach this machine (default: by its name)\n"
            "  --dir FOLDER           keep the state there, with the jobs' history and output\n"
            "\nExit status: the script's; else 1 if a submitted job has failed; 2 a wrong call.\n",
    .run = run,
};
