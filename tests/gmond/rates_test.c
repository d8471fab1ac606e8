/* The arithmetic of each kind of device, on files that change between two readings. */
#include "unit.h"

#include <event2/event.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/folder.h"
#include "collect/devices/names.h"

enum { MOST_MEMBERS = 64, STEP_SECONDS = 10 };

static struct {
    char root[PATH_MAX];
    struct config config;
    struct event_base *base;
    struct prober *prober;
    kept_files kept;
    struct source *source;
    double now;
    bool answered;
    struct member {
        char name[DEVICE_TEXT_SIZE];
        const struct metric *metric;
    } members[MOST_MEMBERS];
    size_t count;
} host;

static int set_up(void **state UNUSED)
{
    memset(&host, 0, sizeof host);
    host.config.roots = (struct roots){host.root, host.root, host.root};
    host.base = event_base_new();
    host.prober = prober_create(host.base);
    return folder_create_temporary(host.root, NULL);
}

static int tear_down(void **state UNUSED)
{
    prober_destroy(host.prober);
    if (host.source)
        host.source->destroy(host.source);
    kept_files_release(&host.kept);
    event_base_free(host.base);
    return folder_remove(host.root, NULL);
}

/* In place, since files stay open. */
static void put(const char *name, const char *text)
{
    char path[PATH_MAX];

    assert_int_equal(file_path(path, NULL, "%s/%s", host.root, name), 0);
    assert_int_equal(folder_create_above(path, 0755, NULL), 0);

    FILE *file = fopen(path, "we");
    require(file);
    fputs(text, file);
    fclose(file);
}

static void on_refreshed(void *context UNUSED, struct source *source UNUSED)
{
    host.answered = true;
}

static void on_added(void *context UNUSED, struct source *source UNUSED, struct metric *metric,
                     const struct metric_description *description)
{
    require(host.count < MOST_MEMBERS);
    host.members[host.count].metric = metric;
    snprintf(host.members[host.count++].name, DEVICE_TEXT_SIZE, "%s", description->name);
}

static void on_removed(void *context UNUSED, struct metric *metric)
{
    for (size_t i = 0; i < host.count; i++)
        if (host.members[i].metric == metric)
            host.members[i] = host.members[--host.count];
}

static void read_again(const struct device_kind *kind)
{
    if (!host.source) {
        host.source = devices_create(kind, &(struct collect_settings){host.base, &host.config,
                                                                      .prober = host.prober,
                                                                      .kept = &host.kept});
        require(host.source);
        host.source->listener = (struct source_listener){on_refreshed, on_added, on_removed};
    }
    host.answered = !host.source->slow;
    host.source->refresh(host.source, host.now += STEP_SECONDS);
    while (!host.answered)
        event_base_loop(host.base, EVLOOP_ONCE);
}

static struct reading reading_of(const char *name)
{
    for (size_t i = 0; i < host.count; i++)
        if (strcmp(host.members[i].name, name) == 0)
            return host.members[i].metric->reading;
    return (struct reading){READING_NONE};
}

/* A rate is its mean since the first reading. */
static void expect(const char *name, double wanted)
{
    struct reading reading = reading_of(name);
    double value = reading.kind == READING_NONE    ? NAN
                   : reading.kind == READING_RATIO ? reading.number / reading.per
                                                   : reading.number;

    if (!(fabs(value - wanted) < 1e-6) && !(isnan(value) && isnan(wanted)))
        fail_msg("%s is %.9g, not %.9g", name, value, wanted);
}

TEST(a_disk_has_rates_from_its_second_reading)
{
    put("block/sda/device/model", "");
    put("diskstats",
        "   8 0 sda 1 1 1 1 1 1 1 1 1 1 1 0 0 0 0\n   8 1 sda1 1 1 1 1 1 1 1 1 1 1 1\n");
    read_again(&BLOCK_DEVICES);
    expect("disk_reads_sda", NAN);
    put("diskstats", "   8 0 sda 31 9 201 9 51 9 401 9 9 2501 15001 0 0 0 0\n");
    read_again(&BLOCK_DEVICES);
    expect("disk_reads_sda", 3);
    expect("disk_writes_sda", 5);
    expect("disk_read_bytes_sda", 20 * 512);
    expect("disk_written_bytes_sda", 40 * 512);
    expect("disk_busy_sda", 25);
    expect("disk_queue_sda", 1.5);
    assert_int_equal(host.count, 6);
}

TEST(an_interface_that_starts_again_makes_no_spike)
{
    put("net/dev", "Inter-| Receive\n face |bytes\n  eth0:900 9 9 9 9 9 9 9 9 9 9 9 9 9 9 9\n");
    read_again(&INTERFACES);
    put("net/dev", "  eth0: 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n");
    read_again(&INTERFACES);
    put("net/dev", "  eth0: 20 40 60 80 1 1 1 1 100 120 140 160 1 1 1 1\n");
    read_again(&INTERFACES);
    expect("net_rx_bytes_eth0", 1);
    expect("net_rx_packets_eth0", 2);
    expect("net_rx_errors_eth0", 3);
    expect("net_rx_drops_eth0", 4);
    expect("net_tx_bytes_eth0", 5);
    expect("net_tx_packets_eth0", 6);
    expect("net_tx_errors_eth0", 7);
    expect("net_tx_drops_eth0", 8);
}

TEST(steal_is_not_user_time_and_cores_keep_their_numbers)
{
    put("stat", "cpu  9 9 9 9\ncpu0 1 1 1 1 1 1 1 1 1 1\ncpu2 40 1 5 30 4 2 3 15 20 1\nintr 5\n");
    read_again(&CORES);
    expect("multicpu_user2", 40);
    expect("multicpu_nice2", 1);
    expect("multicpu_system2", 10);
    expect("multicpu_idle2", 30);
    expect("multicpu_wio2", 4);
    expect("multicpu_intr2", 2);
    expect("multicpu_sintr2", 3);
    expect("multicpu_steal2", 15);
    put("stat", "cpu  9 9 9 9\ncpu0 1 1 1 1 1 1 1 1 1 1\n");
    read_again(&CORES);
    assert_int_equal(host.count, 8);
}

#define NFS_HEADING                                                             \
    "device proc mounted on /proc with fstype proc\n"                           \
    "device s:/a\\040b mounted on /my\\040data with fstype nfs4 statvers=1.1\n" \
    "\topts:\trw,vers=4.2\n"

TEST(nfs_counts_what_reaches_the_server)
{
    put("net/rpc/nfs", "");
    put("self/mountstats", NFS_HEADING);
    read_again(&NFS_MOUNTS);
    put("self/mountstats", NFS_HEADING
        "\tbytes:\t9 9 9 9 500 700 9 9\n\txprt:\ttcp 9 9 9 9 9 9 9 9\n"
        "\tper-op statistics\n\t        READ: 30 35 4 9 9 9 9 4000 9\n"
        "\t       WRITE: 10 25 6 9 9 9 9 1000 9\n\n"
        "device s:/h mounted on /home/ada with fstype nfs statvers=1.1\n\tbytes:\t9 9 9 9 9 9\n");
    read_again(&NFS_MOUNTS);
    expect("nfs_read_bytes_my_data_8ea221f8", 50);
    expect("nfs_written_bytes_my_data_8ea221f8", 70);
    expect("nfs_requests_my_data_8ea221f8", 4);
    expect("nfs_retries_my_data_8ea221f8", 2);
    expect("nfs_timeouts_my_data_8ea221f8", 1);
    expect("nfs_queue_my_data_8ea221f8", 0.5);
    assert_int_equal(host.count, 6);
}

static void check_lustre(const char *first, const char *second)
{
    put(first, "snapshot_time 1602841753.046578144 secs.nsecs\n");
    put(second, "snapshot_time 1602841753.046578144 secs.nsecs\n");
    read_again(&LUSTRE_MOUNTS);
    put(first, "snapshot_time 1\nread_bytes    9 samples [bytes] 1 4096 1000 99999\n"
               "write_bytes   9 samples [bytes] 1 4096 3000\nopencount 9 samples [reqs]\n"
               "open          40 samples [usecs] 0 9 9\ngetattr  50 samples [regs]\n");
    put(second, "snapshot_time 1\nread_bytes    9 samples [bytes] 1 4096 1000\n");
    read_again(&LUSTRE_MOUNTS);
    expect("lustre_read_bytes_fs-1", 200);
    expect("lustre_written_bytes_fs-1", 300);
    expect("lustre_opens_fs-1", 4);
    expect("lustre_stats_fs-1", 5);
}

TEST(two_mounts_of_one_lustre_add_up)
{
    check_lustre("kernel/debug/lustre/llite/fs-1-ffff01/stats",
                 "kernel/debug/lustre/llite/fs-1-ffff02/stats");
}

TEST(an_older_lustre_is_in_proc)
{
    check_lustre("fs/lustre/llite/fs-1-ffff01/stats", "fs/lustre/llite/fs-1-ffff02/stats");
}

#define ZONE "class/powercap/intel-rapl:"

TEST(energy_wraps_and_a_long_pause_gives_no_figure)
{
    put(ZONE "0/name", "package-1\n");
    put(ZONE "0/max_energy_range_uj", "65000000000\n");
    put(ZONE "0/energy_uj", "64000000000\n");
    put(ZONE "0:1/name", "dram\n");
    put(ZONE "0:1/max_energy_range_uj", "65000000000\n");
    put(ZONE "0:1/energy_uj", "0\n");
    read_again(&RAPL_PACKAGES);
    put(ZONE "0/energy_uj", "500000000\n");
    put(ZONE "0:1/energy_uj", "120000000\n");
    read_again(&RAPL_PACKAGES);
    expect("rapl_package_power_1", 150);
    expect("rapl_dram_power_1", 12);
    expect("rapl_core_power_1", NAN);
    host.now += 600;
    read_again(&RAPL_PACKAGES);
    expect("rapl_package_power_1", NAN);
}

#define PORT "class/infiniband/mlx5_0/ports/1/"

TEST(infiniband_counts_in_words_of_four_bytes)
{
    put(PORT "state", "1: DOWN\n");
    put(PORT "rate", "2.5 Gb/sec (1X SDR)\n");
    put(PORT "counters/port_rcv_data", "1000\n");
    put(PORT "counters/port_xmit_data", "N/A (no PMA)\n");
    read_again(&INFINIBAND_PORTS);
    expect("ib_active_mlx5_0_1", 0);
    expect("ib_speed_mlx5_0_1", 2.5e9 / 8);
    put(PORT "state", "4: ACTIVE\n");
    put(PORT "counters/port_rcv_data", "1250\n");
    while (reading_of("ib_rx_bytes_mlx5_0_1").kind == READING_NONE) /* it goes by the real clock */
        read_again(&INFINIBAND_PORTS);
    assert_int_equal(reading_of("ib_rx_bytes_mlx5_0_1").number, 1000);
    expect("ib_active_mlx5_0_1", 1);
    expect("ib_tx_bytes_mlx5_0_1", NAN);
}

TEST(no_two_mounts_share_a_name)
{
    char long_one[300], long_other[300];
    const char *points[] = {"/",    "/a/b", "/root",  "/rootfs", "/a_b",
                            "/a b", "/a&b", long_one, long_other};
    enum { COUNT = sizeof points / sizeof *points };
    struct metric_description family = family_describe(&FILE_SYSTEMS, FILE_SYSTEMS.figures);
    struct device_description all[COUNT];

    snprintf(long_one, sizeof long_one, "/%0280d", 1);
    snprintf(long_other, sizeof long_other, "/%0280d", 2);
    for (int i = 0; i < COUNT; i++) {
        device_describe(&FILE_SYSTEMS, &family, points[i], &all[i]);
        for (int other = 0; other < i; other++)
            assert_string_not_equal(all[i].name, all[other].name);
    }
    assert_string_equal(all[0].name, "fs_size_bytes_rootfs");
    assert_string_equal(all[1].name, "fs_size_bytes_a_b");
}

#define ON_HOST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_HOST(a_disk_has_rates_from_its_second_reading),
        ON_HOST(an_interface_that_starts_again_makes_no_spike),
        ON_HOST(steal_is_not_user_time_and_cores_keep_their_numbers),
        ON_HOST(nfs_counts_what_reaches_the_server),
        ON_HOST(two_mounts_of_one_lustre_add_up),
        ON_HOST(an_older_lustre_is_in_proc),
        ON_HOST(energy_wraps_and_a_long_pause_gives_no_figure),
        ON_HOST(infiniband_counts_in_words_of_four_bytes),
        ON_HOST(no_two_mounts_share_a_name),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
