#include "mpi/seat/launcher.h"

#include <errno.h>
#include <ifaddrs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "control/ranks/protocol.h"
#include "control/ranks/seat.h"
#include "mpi/seat/door.h"

#define ADD_ALL(list, ...) add_all(list, (const char *const[]){__VA_ARGS__, NULL})

static void add_all(struct pack *list, const char *const *items)
{
    while (*items)
        string_list_add(list, *items++);
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Left over from a job that this one was started from, or meant for the seats alone. */
static bool is_stale(const char *entry)
{
    return starts_with(entry, "VAGUS_MPI") || starts_with(entry, RANK_LAUNCHED_VARIABLE "=") ||
           starts_with(entry, "PMI_") || starts_with(entry, "OMPI_COMM_WORLD_");
}

static bool belongs_to_the_task(const char *entry)
{
    return starts_with(entry, "VAGUS_") || starts_with(entry, "PWD=") ||
           starts_with(entry, "CUDA_VISIBLE_DEVICES=");
}

void launcher_add_environment(const struct plan *plan, struct pack *environment)
{
    for (char **entry = environ; *entry; entry++)
        if (!is_stale(*entry))
            string_list_add(environment, *entry);
    pack_format(environment, DOORS_VARIABLE "=%s", plan->doors);

    /* Launchers split paths at spaces and colons, which this one never has. */
    pack_format(environment, STUB_VARIABLE "=/proc/%d/exe", getpid());
}

void launcher_add_rank_environment(struct string_list given, struct pack *environment)
{
    STRING_LIST_EACH (entry, given)
        if (!belongs_to_the_task(entry))
            string_list_add(environment, entry);
    for (char **entry = environ; *entry; entry++)
        if (belongs_to_the_task(*entry) && !is_stale(*entry))
            string_list_add(environment, *entry);
}

static const char *address_for_mpi(const struct plan *plan, int host)
{
    return plan->host_count == 1 ? "127.0.0.1" : plan->hosts[host].first->address;
}

static void add_hosts(const struct plan *plan, struct pack *words)
{
    for (int i = 0; i < plan->host_count; i++) {
        pack_format(words, "%s:%d", address_for_mpi(plan, i), plan->hosts[i].ranks);
        if (i + 1 < plan->host_count && !words->failed)
            words->data[words->size - 1] = ',';
    }
}

/* The subnet of the address by which the head knows this node, as in 10.0.0.0/24. */
static int find_subnet(const char *own, char subnet[ADDRESS_TEXT_SIZE], struct error *error)
{
    struct address wanted, network = {0};
    struct ifaddrs *all;
    int bits = -1;

    if (address_parse(own, 0, &wanted, error) < 0 || wanted.any.sa_family != AF_INET)
        return error_set(error, EAFNOSUPPORT, "MPI's launchers need IPv4, and a node is at %s",
                         own);
    if (getifaddrs(&all) < 0)
        return error_system(error, "cannot list the network's interfaces");
    for (const struct ifaddrs *each = all; each && bits < 0; each = each->ifa_next) {
        const struct sockaddr_in *address = (const struct sockaddr_in *)each->ifa_addr;

        if (!address || address->sin_family != AF_INET ||
            address->sin_addr.s_addr != wanted.v4.sin_addr.s_addr)
            continue;

        in_addr_t mask = ((const struct sockaddr_in *)each->ifa_netmask)->sin_addr.s_addr;
        network.v4 = *address;
        network.v4.sin_addr.s_addr &= mask;
        bits = __builtin_popcount(mask);
    }
    freeifaddrs(all);
    if (bits < 0)
        return error_set(error, ENODEV, "no interface has this node's address, %s", own);
    address_host_text(&network, subnet);
    snprintf(subnet + strlen(subnet), sizeof "/32", "/%u", (unsigned)bits % 33);
    return 0;
}

static int check_host_names(const struct plan *plan, struct error *error)
{
    for (const struct host *a = plan->hosts; a < plan->hosts + plan->host_count; a++)
        for (const struct host *b = plan->hosts; b < a; b++)
            if (strcmp(a->first->host_name, b->first->host_name) == 0)
                return error_set(error, EINVAL,
                                 "Open MPI needs hosts with different names, and both %s and %s "
                                 "are called %s",
                                 b->first->address, a->first->address, a->first->host_name);
    return 0;
}

static bool is_crowded(const struct plan *plan)
{
    for (int i = 0; i < plan->host_count; i++)
        if (plan->hosts[i].ranks > plan->hosts[i].cores)
            return true;
    return false;
}

/* Open MPI refuses a list to include beside a list to exclude. */
static void prefer_subnet(struct pack *environment, const char *component, const char *subnet)
{
    char include[64], exclude[64];

    snprintf(include, sizeof include, "OMPI_MCA_%s_tcp_if_include", component);
    snprintf(exclude, sizeof exclude, "OMPI_MCA_%s_tcp_if_exclude", component);
    if (!getenv(include) && !getenv(exclude))
        pack_format(environment, "%s=%s", include, subnet);
}

static int add_open_mpi(const struct plan *plan, const char *subnet, struct pack *words,
                        struct pack *environment, struct error *error)
{
    if (check_host_names(plan, error) < 0)
        return -1;
    prefer_subnet(environment, "oob", subnet);
    prefer_subnet(environment, "btl", subnet);
    if (is_crowded(plan) && !getenv("OMPI_MCA_mpi_yield_when_idle"))
        pack_format(environment, "OMPI_MCA_mpi_yield_when_idle=1");

    /* Agents stay in the foreground, so the launcher must not limit how many it has at once. */
    ADD_ALL(words, "--mca", "plm", "rsh", "--mca", "plm_rsh_no_tree_spawn", "1",
            "--leave-session-attached", "--mca", "plm_rsh_num_concurrent");
    pack_format(words, "%d", RANKS_MOST_AT_ONCE);
    ADD_ALL(words, "--mca", "plm_rsh_agent");
    pack_format(words, "/proc/%d/exe", getpid());
    ADD_ALL(words, "--allow-run-as-root", "--map-by", "slot", "--bind-to", "none", "--host");
    return 0;
}

/* With a port in place of an inherited socket, a rank need not be its agent's child. */
static void add_hydra(const struct plan *plan, struct pack *words)
{
    ADD_ALL(words, "-launcher", "rsh", "-launcher-exec");
    pack_format(words, "/proc/%d/exe", getpid());
    ADD_ALL(words, "-localhost", address_for_mpi(plan, 0), "-pmi-port", "-genvnone", "-hosts");
}

/* Debian has both MPIs side by side, under longer names. */
static const char *open_mpi_launcher(void)
{
    return access("/usr/bin/mpirun.openmpi", X_OK) == 0 ? "mpirun.openmpi" : "mpirun";
}

static void add_users_options(struct pack *words)
{
    const char *options = getenv(SEAT_OPTIONS_VARIABLE);

    for (size_t length; options && *(options += strspn(options, " ")); options += length) {
        length = strcspn(options, " ");
        pack_raw(words, options, length);
        pack_u8(words, '\0');
    }
}

int launcher_add_command(const struct plan *plan, struct pack *words, struct pack *environment,
                         struct error *error)
{
    const char *mpi = getenv(SEAT_MPI_VARIABLE), *launcher = getenv(SEAT_LAUNCHER_VARIABLE);
    bool open_mpi = mpi && strcmp(mpi, "openmpi") == 0;
    char subnet[ADDRESS_TEXT_SIZE];

    if (find_subnet(address_for_mpi(plan, 0), subnet, error) < 0)
        return -1;
    string_list_add(words, launcher ? launcher : open_mpi ? open_mpi_launcher() : "mpiexec.hydra");
    add_users_options(words);
    if (!open_mpi)
        add_hydra(plan, words);
    else if (add_open_mpi(plan, subnet, words, environment, error) < 0)
        return -1;
    add_hosts(plan, words);
    ADD_ALL(words, "-wdir", "/", "-n");
    pack_format(words, "%d", plan->seat_count);
    ADD_ALL(words, "/bin/sh", "-c", "exec \"$" STUB_VARIABLE "\" --rank");
    return words->failed || environment->failed ? error_no_memory(error) : 0;
}
