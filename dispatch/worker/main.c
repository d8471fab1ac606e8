/* vagus-worker: its flags, and the order in which its parts start and stop. */
#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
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
#include "base/parse.h"
#include "control/label.h"
#include "worker/attempts.h"
#include "worker/clients.h"
#include "worker/forwarder.h"
#include "worker/groups.h"
#include "worker/head.h"
#include "worker/machine.h"
#include "worker/process.h"
#include "worker/reports.h"
#include "worker/warden.h"

/* The lanes bound each user's threads. This is only the sum that no node reaches. */
enum { MOST_THREADS = 16384, EXIT_CANNOT_START = 2 };
enum { LAST_CALLS_SECONDS = 1, LOWEST_PRIORITY = 19 };

static const char USAGE[] =
    "Usage: vagus-worker --dir DIR --head HOST[:PORT] --key FILE [OPTION]...\n"
    "Runs a head's tasks on this node. `vagus join` starts it together with gmond.\n\n"
    "  --name NAME            the node's name, if the key is the cluster's\n"
    "  --slots N              tasks to run at once (default: the usable cores)\n"
    "  --resource NAME=COUNT  a counted resource, such as gpu=2\n"
    "  --label NAME[=VALUE],...  what jobs can choose this node by\n"
    "  --nice N               run tasks at this niceness\n"
    "  --yield[=TIME]         pause tasks for others' load, and move them after TIME (default: "
    "1m)\n"
    "  --reserve-mem SIZE     memory that tasks may not reserve\n"
    "  --allow-root           run root's own tasks too\n"
    "  --datagram-fd FD       a UDP socket to which this node's gmond sends\n"
    "  --probe                print the cluster's name and metrics channel, and exit\n";

static const struct option OPTIONS[] = {{"dir", required_argument, NULL, 'd'},
                                        {"head", required_argument, NULL, 'H'},
                                        {"key", required_argument, NULL, 'k'},
                                        {"name", required_argument, NULL, 'n'},
                                        {"slots", required_argument, NULL, 's'},
                                        {"resource", required_argument, NULL, 'r'},
                                        {"label", required_argument, NULL, 'l'},
                                        {"nice", required_argument, NULL, 'N'},
                                        {"yield", optional_argument, NULL, 'y'},
                                        {"reserve-mem", required_argument, NULL, 'm'},
                                        {"allow-root", no_argument, NULL, 'R'},
                                        {"datagram-fd", required_argument, NULL, 'f'},
                                        {"probe", no_argument, NULL, 'p'},
                                        {"help", no_argument, NULL, 'h'},
                                        {0}};

struct flags {
    struct worker_settings settings;
    const char *key_path, *name;
    bool help;
};

static int parse_int(const char *text, int lowest, int highest, int *value, struct error *error)
{
    long long number;

    if (parse_integer(text, lowest, highest, &number, error) < 0)
        return -1;
    *value = (int)number;
    return 0;
}

static int parse_yield(const char *text, double *seconds, struct error *error)
{
    if (parse_duration(text, seconds, error) < 0)
        return -1;
    return *seconds > 0 ? 0 : error_set(error, EINVAL, "the time must be more than 0");
}

static int take_flag(struct flags *flags, int letter, struct error *error)
{
    struct worker_settings *settings = &flags->settings;
    char resource[WIRE_RESOURCE_NAME_SIZE];
    unsigned count;

    switch (letter) {
    case 'H':
        return endpoint_parse(optarg, WIRE_DEFAULT_PORT, &settings->head, error);
    case 's':
        return parse_integer(optarg, 0, WIRE_MAX_SLOTS, &settings->slots, error);
    case 'r':
        string_list_add(&settings->resources, optarg);
        return wire_parse_resource(optarg, resource, &count, error);
    case 'l':
        return labels_add(&settings->labels, optarg, error);
    case 'N':
        return parse_int(optarg, 0, LOWEST_PRIORITY, &settings->nice, error);
    case 'y':
        return parse_yield(optarg ? optarg : "1m", &settings->yield_seconds, error);
    case 'm':
        return parse_size(optarg, &settings->reserved_memory, error);
    case 'f':
        return parse_int(optarg, 0, INT_MAX, &settings->datagram_socket, error);
    case 'd':
        settings->folder = optarg;
        return 0;
    case 'k':
        flags->key_path = optarg;
        return 0;
    case 'n':
        flags->name = optarg;
        return 0;
    default:
        settings->allow_root |= letter == 'R';
        settings->probe |= letter == 'p';
        flags->help |= letter == 'h';
        return 0;
    }
}

static int read_flags(struct flags *flags, int count, char **words, struct error *error)
{
    struct worker_settings *settings = &flags->settings;
    struct key key;

    for (int letter, which; (letter = getopt_long(count, words, "", OPTIONS, &which)) != -1;) {
        if (letter == '?')
            return error_set(error, EINVAL, "--help lists the flags");
        if (take_flag(flags, letter, error) < 0)
            return error_prefix(error, "--%s: ", OPTIONS[which].name);
    }
    if (flags->help)
        return 0;
    if (settings->nice < 0)
        settings->nice = settings->yield_seconds > 0 ? LOWEST_PRIORITY : 0;
    if (optind < count || !settings->folder || !settings->head.host[0] || !flags->key_path)
        return error_set(error, EINVAL, "it takes --dir, --head and --key, and no other words");
    if (key_load(flags->key_path, &key, error) < 0)
        return -1;
    if (!flags->name && !key.node[0])
        return error_set(error, EINVAL, "%s is the cluster's key; add --name", flags->key_path);
    return key_for_node(&key, flags->name ? flags->name : key.node, &settings->key, error);
}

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

    getrlimit(RLIMIT_NOFILE, &worker->descriptors);
    if (machine_measure(worker, error) < 0 ||
        (!settings->probe && take_over_node(worker, lock, error) < 0) ||
        !(worker->base = loop_create(error)))
        return -1;
    worker->offload = offload_create(worker->base, MOST_THREADS);
    worker->lanes = lanes_create(worker);
    worker->reports = reports_create(worker);
    worker->attempts = attempts_create(worker);
    if (!worker->offload || !worker->lanes || !worker->reports || !worker->attempts ||
        (settings->datagram_socket >= 0 && !(worker->forwarder = forwarder_create(worker))))
        return error_system(error, "cannot start");
    if (!(worker->processes = processes_create(worker, error)) ||
        (!settings->probe && !(worker->clients = clients_create(worker, error))))
        return -1;
    worker->head = head_create(worker, error);
    return worker->head ? 0 : -1;
}

static void stop(struct worker *worker)
{
    worker->stopping = true;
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
    attempts_destroy(worker->attempts);
    reports_destroy(worker->reports);
    forwarder_destroy(worker->forwarder);
    warden_destroy(worker->warden);
    groups_destroy(worker->groups);
    loop_destroy(worker->base);
}

int main(int count, char **words)
{
    struct flags flags = {.settings = {.slots = -1, .nice = -1, .datagram_socket = -1}};
    struct worker worker = {.settings = &flags.settings, .instance = wire_random_id()};
    struct error error;
    int lock = -1;

    log_open("vagus-worker");
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, LINK_KEPT_HEAP);

    int status = read_flags(&flags, count, words, &error);
    if (status == 0 && flags.help)
        fputs(USAGE, stdout);
    else if (status == 0 && (status = start(&worker, &lock, &error)) == 0)
        status = loop_run_unannounced(worker.base, &error);
    if (status < 0)
        log_error("%s", error.text);
    stop(&worker);
    file_close(lock);
    pack_release(&flags.settings.resources);
    pack_release(&flags.settings.labels);
    return status < 0 ? EXIT_CANNOT_START : worker.exit_status;
}
