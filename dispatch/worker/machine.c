#include "worker/machine.h"

#include <errno.h>
#include <ifaddrs.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/cgroup/cgroup.h"
#include "base/file.h"
#include "base/net/socket.h"

enum { NETWORK_TEXT_SIZE = ADDRESS_TEXT_SIZE + sizeof "/128", MACHINE_TEXT_SIZE = 64 };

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
    if (settings->reserved_memory >= worker->memory)
        return error_set(error, EINVAL,
                         "--reserve-mem leaves tasks nothing of this node's %llu MiB",
                         (unsigned long long)worker->memory >> 20);
    worker->memory -= settings->reserved_memory;
    return 0;
}

static uint8_t *bits_of(struct sockaddr *address, size_t *size)
{
    struct address *typed = (struct address *)address;
    bool v4 = address->sa_family == AF_INET;

    *size = v4 ? sizeof typed->v4.sin_addr : sizeof typed->v6.sin6_addr;
    return v4 ? (uint8_t *)&typed->v4.sin_addr : typed->v6.sin6_addr.s6_addr;
}

static void describe_network(struct address own, char text[NETWORK_TEXT_SIZE])
{
    struct ifaddrs *interfaces = NULL;
    char host[ADDRESS_TEXT_SIZE];
    size_t size;
    uint8_t *bits = bits_of(&own.any, &size);
    int prefix = (int)size * 8;

    getifaddrs(&interfaces);
    for (struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
        if (!each->ifa_addr || !each->ifa_netmask ||
            each->ifa_addr->sa_family != own.any.sa_family ||
            memcmp(bits_of(each->ifa_addr, &size), bits, size) != 0)
            continue;

        const uint8_t *mask = bits_of(each->ifa_netmask, &size);
        prefix = 0;
        for (size_t i = 0; i < size; i++) {
            bits[i] &= mask[i];
            prefix += __builtin_popcount(mask[i]);
        }
        break;
    }
    freeifaddrs(interfaces);
    snprintf(text, NETWORK_TEXT_SIZE, "%s/%d", address_host_text(&own, host), prefix);
}

/* Containers with networks of their own are separate hosts to MPI, though they share a kernel. */
static void identify_machine(char text[MACHINE_TEXT_SIZE])
{
    struct pack boot = {0};
    struct stat network = {0};
    bool known = file_read("/proc/sys/kernel/random/boot_id", MACHINE_TEXT_SIZE, &boot, NULL) == 0;

    stat("/proc/self/ns/net", &network);
    snprintf(text, MACHINE_TEXT_SIZE, "%.36s-%llx", known ? (const char *)boot.data : "",
             (unsigned long long)network.st_ino);
    pack_release(&boot);
}

Pb__NodeInfo *machine_describe(struct worker *worker, int socket, struct arena *arena)
{
    const struct worker_settings *settings = worker->settings;
    struct address own = {.any.sa_family = AF_INET};
    Pb__NodeInfo *info = arena_alloc(arena, sizeof *info);
    char *network = arena_alloc(arena, NETWORK_TEXT_SIZE);
    char *machine = arena_alloc(arena, MACHINE_TEXT_SIZE);
    bool root = geteuid() == 0;

    if (!info || !network || !machine)
        return NULL;
    socket_own_address(socket, &own);
    address_unmap(&own);
    describe_network(own, network);
    identify_machine(machine);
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
        .machine = machine,
        .yield_seconds = settings->yield_seconds,
    };
    info->resources =
        message_split_strings(string_list_of(&settings->resources), &info->n_resources, arena);
    info->labels = message_split_strings(string_list_of(&settings->labels), &info->n_labels, arena);
    return info->resources && info->labels ? info : NULL;
}
