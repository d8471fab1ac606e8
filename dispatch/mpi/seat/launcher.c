#include "mpi/seat/launcher.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "control/ranks/mpi_settings.h"
#include "control/ranks/protocol.h"
#include "control/ranks/seat.h"
#include "mpi/bridge/map.h"
#include "mpi/seat/door.h"

#define ADD_ALL(list, ...) string_list_add_all(list, __VA_ARGS__, NULL)

/* Left over from a job that this one was started from, or meant for the seats alone. */
static bool is_stale(const char *entry)
{
    return starts_with(entry, "VAGUS_MPI") || starts_with(entry, RANK_LAUNCHED_VARIABLE "=") ||
           starts_with(entry, "PMI_") || starts_with(entry, "OMPI_COMM_WORLD_");
}

/* A launcher gives all ranks the GPUs of its own task, and puts its own folder first on PATH. */
static bool belongs_to_the_task(const char *entry)
{
    static const char *const starts[] = {"VAGUS_",
                                         "PWD=",
                                         "PATH=",
                                         "CUDA_VISIBLE_DEVICES=",
                                         "ROCR_VISIBLE_DEVICES=",
                                         "HIP_VISIBLE_DEVICES=",
                                         "GPU_DEVICE_ORDINAL="};

    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (starts_with(entry, starts[i]))
            return true;
    return false;
}

/* The first value of a name stays. */
static void add_if_new(struct pack *environment, const char *entry)
{
    size_t length = strcspn(entry, "=") + 1;

    STRING_LIST_EACH (known, string_list_of(environment))
        if (strncmp(known, entry, length) == 0)
            return;
    string_list_add(environment, entry);
}

static struct interface own_interface(const struct plan *plan)
{
    const struct host *own = &plan->hosts[plan->own_host];
    struct address address = {.any.sa_family = AF_INET};

    address_parse(plan->host_count == 1 ? own->mpi_address : own->first->address, 0, &address,
                  NULL);
    return interface_with(&address);
}

static bool is_crowded(const struct plan *plan)
{
    for (int i = 0; i < plan->host_count; i++)
        if (plan->hosts[i].ranks > plan->hosts[i].cores)
            return true;
    return false;
}

/* Only TCP can be bridged, and the kernel has no route to the bridge's addresses. */
static void add_bridge_settings(struct pack *environment)
{
    static const char *const settings[][2] = {{"OMPI_MCA_pml", "ob1"},
                                              {"OMPI_MCA_btl", "self,vader,tcp"},
                                              {"OMPI_MCA_reachable", "weighted"},
                                              {"PRTE_MCA_prtereachable", "weighted"},
                                              {"UCX_TLS", "self,sm,tcp"},
                                              {"FI_PROVIDER", "tcp"}};

    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        mpi_settings_add(environment, settings[i][0], settings[i][1]);
}

int launcher_add_environment(const struct plan *plan, const struct bridge *bridge,
                             struct pack *environment, struct error *error)
{
    struct interface interface = own_interface(plan);
    const char *own = plan->hosts[plan->own_host].first->address;

    if (!strchr(interface.network, '.'))
        return error_set(error, EAFNOSUPPORT, "MPI's launchers need IPv4, and a node is at %s",
                         own);
    if (!interface.name[0])
        return error_set(error, ENODEV, "no interface has this node's address, %s", own);

    /* Launchers split paths at spaces and colons, which this one never has. */
    pack_format(environment, STUB_VARIABLE "=/proc/%d/exe", getpid());
    pack_format(environment, DOORS_VARIABLE "=%s", plan->doors);
    bridge_add_variables(bridge, environment);
    mpi_settings_for_launcher(bridge ? BRIDGE_NETWORK_TEXT : interface.network, environment);
    if (bridge)
        add_bridge_settings(environment);
    if (is_crowded(plan))
        mpi_settings_add(environment, "OMPI_MCA_mpi_yield_when_idle", "1");
    for (char **entry = environ; *entry; entry++)
        if (!is_stale(*entry))
            add_if_new(environment, *entry);
    return environment->failed ? error_no_memory(error) : 0;
}

void launcher_add_rank_environment(const struct plan *plan, const struct bridge *bridge,
                                   struct string_list given, struct pack *environment)
{
    struct interface interface = own_interface(plan);
    struct pack settings = {0};

    bridge_add_variables(bridge, environment);
    for (char **entry = environ; *entry; entry++)
        if (belongs_to_the_task(*entry) && !is_stale(*entry))
            add_if_new(environment, *entry);
    STRING_LIST_EACH (entry, given)
        if (!belongs_to_the_task(entry))
            add_if_new(environment, entry);
    if (plan->host_count > 1)
        mpi_settings_for_rank(&interface, &settings);
    STRING_LIST_EACH (entry, string_list_of(&settings))
        add_if_new(environment, entry);
    pack_release(&settings);
}

/* Open MPI 5 may not know the first host's address for its own. */
static void add_hosts(const struct plan *plan, const char *first, struct pack *words)
{
    for (int i = 0; i < plan->host_count; i++) {
        pack_format(words, "%s:%d", i == 0 ? first : plan->hosts[i].mpi_address,
                    plan->hosts[i].ranks);
        if (i + 1 < plan->host_count && !words->failed)
            words->data[words->size - 1] = ',';
    }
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

static int add_open_mpi(const struct plan *plan, struct pack *words, struct error *error)
{
    /* Agents stay in the foreground, so the launcher must not limit how many it has at once. */
    ADD_ALL(words, "--mca", "plm_rsh_no_tree_spawn", "1", "--leave-session-attached", "--mca",
            "plm_rsh_num_concurrent");
    pack_format(words, "%d", RANKS_MOST_AT_ONCE);
    ADD_ALL(words, "--mca", "plm_rsh_agent");
    pack_format(words, "/proc/%d/exe", getpid());
    ADD_ALL(words, "--allow-run-as-root", "--map-by", "slot", "--bind-to", "none", "--host");
    add_hosts(plan, "localhost", words);
    return check_host_names(plan, error);
}

/* With a port in place of an inherited socket, a rank need not be its agent's child. */
static void add_hydra(const struct plan *plan, struct pack *words)
{
    ADD_ALL(words, "-launcher", "rsh", "-launcher-exec");
    pack_format(words, "/proc/%d/exe", getpid());
    ADD_ALL(words, "-localhost", plan->hosts[0].mpi_address, "-pmi-port", "-genvnone", "-hosts");
    add_hosts(plan, plan->hosts[0].mpi_address, words);
}

/* Where `vagus mpirun` has found none. Debian has both MPIs side by side, under longer names. */
static const char *usual_launcher(bool open_mpi)
{
    if (!open_mpi)
        return "mpiexec.hydra";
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

int launcher_add_command(const struct plan *plan, struct pack *words, struct error *error)
{
    const char *mpi = getenv(SEAT_MPI_VARIABLE), *launcher = getenv(SEAT_LAUNCHER_VARIABLE);
    bool open_mpi = mpi && strcmp(mpi, "openmpi") == 0;

    string_list_add(words, launcher ? launcher : usual_launcher(open_mpi));
    add_users_options(words);
    if (!open_mpi)
        add_hydra(plan, words);
    else if (add_open_mpi(plan, words, error) < 0)
        return -1;
    ADD_ALL(words, "-wdir", "/", "-n");
    pack_format(words, "%d", plan->seat_count);
    ADD_ALL(words, "/bin/sh", "-c", "exec \"$" STUB_VARIABLE "\" --rank");
    return words->failed ? error_no_memory(error) : 0;
}
