#include "worker/machine.h"

#include <errno.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/cgroup/cgroup.h"
#include "base/file.h"
#include "base/machine_id.h"
#include "base/net/interface.h"
#include "base/net/socket.h"
#include "worker/closing.h"

/* Of the CPUs that we may use. Threads of one core have the same list of siblings. */
static unsigned count_threads_per_core(void)
{
    struct pack siblings = {0}, cores = {0};
    char path[PATH_MAX];
    cpu_set_t usable;
    size_t threads = 0;

    if (sched_getaffinity(0, sizeof usable, &usable) < 0)
        return 1;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (!CPU_ISSET(cpu, &usable) ||
            file_path(path, NULL, "/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list",
                      cpu) < 0 ||
            file_read(path, PATH_MAX, &siblings, NULL) < 0)
            continue;
        threads++;
        if (!string_list_has(string_list_of(&cores), (const char *)siblings.data))
            string_list_add(&cores, (const char *)siblings.data);
    }

    size_t count = string_list_count(string_list_of(&cores));
    pack_release(&siblings);
    pack_release(&cores);
    return count > 0 ? (unsigned)((threads + count / 2) / count) : 1;
}

int machine_measure(struct worker *worker, struct error *error)
{
    const struct worker_settings *settings = worker->settings;
    double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    struct cgroup_limits limits;

    cgroup_read_limits("/proc", "/sys", &limits);
    user_name_of(geteuid(), worker->user);
    worker->cores = cgroup_usable_cores(&limits);
    worker->threads_per_core = count_threads_per_core();
    worker->slots = settings->slots >= 0 ? (unsigned)settings->slots
                                         : (unsigned)fmin(ceil(worker->cores), WIRE_MAX_SLOTS);
    worker->memory = (uint64_t)fmin(installed, limits.memory.amount);
    if (settings->most_memory > 0 && settings->most_memory < worker->memory)
        worker->memory = settings->most_memory;
    if (settings->reserved_memory >= worker->memory)
        return error_set(error, EINVAL,
                         "--reserve-mem leaves tasks nothing of this node's %llu MiB",
                         (unsigned long long)worker->memory >> 20);
    worker->memory -= settings->reserved_memory;
    return 0;
}

Pb__NodeInfo *machine_describe(struct worker *worker, int socket, struct arena *arena)
{
    const struct worker_settings *settings = worker->settings;
    struct address own = {.any.sa_family = AF_INET};
    Pb__NodeInfo *info = arena_alloc(arena, sizeof *info);
    char *network = arena_alloc(arena, NETWORK_TEXT_SIZE);
    char *machine = arena_alloc(arena, MACHINE_ID_SIZE);
    bool root = geteuid() == 0;

    if (!info || !network || !machine)
        return NULL;
    socket_own_address(socket, &own);
    address_unmap(&own);
    memcpy(network, interface_with(&own).network, NETWORK_TEXT_SIZE);
    *info = (Pb__NodeInfo){
        MESSAGE(node_info),
        .instance = worker->instance,
        .slots = worker->slots,
        .cores = worker->cores,
        .threads_per_core = worker->threads_per_core,
        .memory = worker->memory,
        .memory_enforced = worker->groups != NULL,
        .user = root ? "" : worker->user,
        .runs_root = root && settings->allow_root,
        .address = address_host_text(&own, worker->address),
        .network = network,
        .machine = machine_id(machine),
        .transient = settings->transient,
        .ends = closing_time(worker->closing),
        .yield_seconds = settings->yield_seconds,
    };
    info->resources =
        message_split_strings(string_list_of(&settings->resources), &info->n_resources, arena);
    info->labels = message_split_strings(string_list_of(&settings->labels), &info->n_labels, arena);
    return info->resources && info->labels ? info : NULL;
}
