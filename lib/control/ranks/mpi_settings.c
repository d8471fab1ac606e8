#include "control/ranks/mpi_settings.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

#define RDMA_DEVICES "/sys/class/infiniband/"

void mpi_settings_add(struct pack *variables, const char *name, const char *value)
{
    if (!getenv(name))
        pack_format(variables, "%s=%s", name, value);
}

void mpi_settings_for_launcher(const char *network, struct pack *variables)
{
    /* Open MPI refuses a list to include beside a list to exclude. Where it is built for IPv6, it
     * misses the IPv4 address of an interface that has both, so the third turns IPv6 off. */
    static const char *const lists[][3] = {
        {"OMPI_MCA_oob_tcp_if_include", "OMPI_MCA_oob_tcp_if_exclude", NULL},
        {"OMPI_MCA_btl_tcp_if_include", "OMPI_MCA_btl_tcp_if_exclude", "OMPI_MCA_if"},
        {"PRTE_MCA_prte_if_include", "PRTE_MCA_prte_if_exclude", "PMIX_MCA_pif"}};

    /* Inside an allocation it would take its hosts from Slurm, and start its agents with srun. */
    static const char *const frameworks[] = {"OMPI_MCA_ras", "OMPI_MCA_plm", "PRTE_MCA_ras",
                                             "PRTE_MCA_plm"};

    /* The last is for Open MPI 5's runtime, which refuses loopback beside another interface. */
    size_t count = sizeof lists / sizeof *lists - (strncmp(network, "127.", 4) == 0);

    for (size_t i = 0; i < count; i++) {
        if (!strchr(network, '.') || getenv(lists[i][0]) || getenv(lists[i][1]))
            continue;
        mpi_settings_add(variables, lists[i][0], network);
        if (lists[i][2])
            mpi_settings_add(variables, lists[i][2], "^linux_ipv6");
    }
    for (size_t i = 0; i < sizeof frameworks / sizeof *frameworks; i++)
        mpi_settings_add(variables, frameworks[i], "^slurm");
}

/* UCX names a port DEVICE:NUMBER. */
static void add_rdma_ports(struct pack *devices)
{
    glob_t ports = {0};

    glob(RDMA_DEVICES "*/ports/*", 0, NULL, &ports);
    for (size_t i = 0; i < ports.gl_pathc && !devices->failed; i++) {
        const char *device = ports.gl_pathv[i] + strlen(RDMA_DEVICES);

        devices->size--;
        pack_format(devices, ",%.*s:%s", (int)strcspn(device, "/"), device,
                    strrchr(device, '/') + 1);
    }
    globfree(&ports);
}

/* Left to choose, UCX and libfabric may take a container bridge, whose address every node has. */
void mpi_settings_for_rank(const struct interface *interface, struct pack *variables)
{
    struct pack devices = {0};

    if (!interface->name[0] || !interface->has_rivals)
        return;
    string_list_add(&devices, interface->name);
    add_rdma_ports(&devices);
    variables->failed |= devices.failed;
    if (!devices.failed)
        mpi_settings_add(variables, "UCX_NET_DEVICES", (const char *)devices.data);
    mpi_settings_add(variables, "FI_TCP_IFACE", interface->name);
    mpi_settings_add(variables, "FI_SOCKETS_IFACE", interface->name);
    pack_release(&devices);
}
