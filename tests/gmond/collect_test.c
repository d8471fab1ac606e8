/* The collectors, on trees whose files change between two reads. */
#include "unit.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/loop.h"
#include "collect/collect.h"

enum { MOST_METRICS = 16 };

static struct {
    char root[32];
    struct config config;
    struct event_base *base;
    struct source *source;
    struct reading before[MOST_METRICS];
    double now;
} tree;

static int enter_tree(void **state UNUSED)
{
    snprintf(tree.root, sizeof tree.root, "/tmp/vagus-XXXXXX");
    tree.config = (struct config){.roots = {"proc", "sys", ""}};
    tree.source = NULL;
    tree.base = event_base_new();
    return tree.base && mkdtemp(tree.root) ? chdir(tree.root) : -1;
}

static int leave_tree(void **state UNUSED)
{
    if (tree.source)
        tree.source->destroy(tree.source);
    event_base_free(tree.base);
    return folder_remove(tree.root, NULL);
}

PRINTF_LIKE(2) static void put(const char *text, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;

    va_start(arguments, path_format);
    vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);

    char *slash = strrchr(path, '/');
    *slash = '\0';
    assert_int_equal(folder_create(path, 0755, NULL), 0);
    *slash = '/';

    FILE *file = fopen(path, "w");
    require(file);
    fputs(text, file);
    fclose(file);
}

/* A second later. */
static void read_again(source_constructor *create)
{
    if (!tree.source)
        tree.source = create(&(struct collect_settings){.base = tree.base, .config = &tree.config});
    require(tree.source);
    for (size_t i = 0; i < tree.source->count; i++) {
        tree.before[i] = tree.source->metrics[i].reading;
        tree.source->metrics[i].wanted = true;
    }
    tree.source->refresh(tree.source, ++tree.now);
}

static double value_of(const char *name)
{
    for (size_t i = 0; i < tree.source->count; i++) {
        const struct reading *now = &tree.source->metrics[i].reading, *before = &tree.before[i];

        if (strcmp(tree.source->metrics[i].description->name, name) != 0)
            continue;
        if (now->kind == READING_RATIO)
            return (now->number - before->number) / (now->per - before->per);
        return now->kind == READING_NUMBER ? now->number : NAN;
    }
    return NAN;
}

#define assert_metric(name, expected)                                      \
    do {                                                                   \
        if (!(fabs(value_of(name) - (expected)) < 1e-6))                   \
            fail_msg("%s is %g, not %s", name, value_of(name), #expected); \
    } while (0)

static void read_stat(const char *lines)
{
    put(lines, "proc/stat");
    read_again(cpu_source_create);
}

TEST(a_column_that_steps_back_counts_as_still)
{
    read_stat("cpu  500 0 0 500 50\ncpu0 500 0 0 500 50 0 0 0\nintr 1\n");
    read_stat("cpu  600 0 0 600 49\ncpu0 600 0 0 600 49 0 0 0\nintr 1\n");
    assert_metric("cpu_user", 50);
    assert_metric("cpu_idle", 50);
    assert_metric("cpu_wio", 0);
    read_stat("cpu  1 0 0 700 49\ncpu0 1 0 10 600 49 20 30 40\n");
    assert_metric("cpu_user", 0);
    assert_metric("cpu_system", 60);
    assert_metric("cpu_steal", 40);
}

TEST(cpus_go_by_their_label_and_come_and_go)
{
    read_stat("cpu  1 0 0 1\ncpu0 100 0 0 100\ncpu8 9000 0 0 9000\n");
    assert_metric("cpu_num", 2);
    read_stat("cpu  1 0 0 1\ncpu3 77777 0 0 0\ncpu8 9025 0 0 9075\ncpu9 5 0 0 5\n");
    assert_metric("cpu_num", 3);
    assert_metric("cpu_user", 25);
    read_stat("cpu  1 0 0 1\ncpu0 5000 0 0 100\ncpu8 9025 0 0 9175\n");
    assert_metric("cpu_idle", 100);
}

TEST(a_machine_of_many_cpus_is_read_to_the_end)
{
    static char text[64 * 1024];
    int size = sprintf(text, "cpu  1 0 0 1\n");

    for (int cpu = 0; cpu < 1024; cpu++)
        size += sprintf(text + size, "cpu%d 100000 0 0 300000 0 0 0 0 0 0\n", cpu);
    read_stat(text);
    assert_metric("cpu_num", 1024);
    assert_metric("cpu_user", 25);
}

/* Each pair is a name and its bytes received. */
static void read_traffic(const char *pairs)
{
    char text[2048] = "Inter-|   Receive\n face |bytes    packets\n", copy[256];
    size_t size = strlen(text);

    snprintf(copy, sizeof copy, "%s", pairs);
    for (char *rest = copy, *name; (name = strsep(&rest, " "));)
        size += sprintf(text + size, "%6s:%s 1 0 0 0 0 0 0 7 1 0 0 0 0 0 0\n", name,
                        strsep(&rest, " "));
    put(text, "proc/net/dev");
    read_again(network_source_create);
}

static void add_link(const char *name, const char *mark, const char *peer_index)
{
    put("1\n", "sys/class/net/%s/type", name);
    put("5\n", "sys/class/net/%s/ifindex", name);
    put(peer_index, "sys/class/net/%s/iflink", name);
    put("1000\n", "sys/class/net/%s/speed", name);
    put("", "sys/class/net/%s/%s", name, mark);
}

TEST(traffic_counts_once_at_the_real_devices)
{
    add_link("lom1", "device", "5");
    add_link("eth0", "device", "5");
    add_link("bond0", "lower_eth0", "5");
    add_link("br0", "lower_bond0", "5");
    add_link("veth1", "master", "9");
    read_traffic("lo 0 lom1 0 eth0 0 bond0 0 br0 0 veth1 0");
    read_traffic("lo 55 lom1 400000 eth0 600000 bond0 1000000 br0 1000000 veth1 1000000");
    assert_metric("bytes_in", 1e6);
    assert_metric("node_link_speed", 250e6);
    assert_metric("node_link_use", 0.4);
}

TEST(the_only_link_of_a_container_counts)
{
    add_link("eth0", "mtu", "9");
    add_link("tun0", "mtu", "5");
    read_traffic("lo 0 eth0 10 tun0 0");
    read_traffic("lo 55 eth0 1010 tun0 900");
    assert_metric("bytes_in", 1000);
}

TEST(counters_that_wrap_reset_come_or_go_make_no_spike)
{
    add_link("eth0", "device", "5");
    add_link("eth1", "device", "5");
    add_link("eth2", "device", "5");
    read_traffic("eth0 4294967000 eth1 100");
    assert_true(tree.source->metrics[0].reading.number == 0);
    read_traffic("eth0 5 eth1 300 eth2 99999999999");
    assert_metric("bytes_in", 200);
    read_traffic("eth0 15 eth2 100000000000");
    assert_metric("bytes_in", 11);
    read_traffic("eth0 15 eth1 88888888 eth2 100000000000");
    assert_metric("bytes_in", 0);
}

static void add_process(int id, const char *name, char state, int parent)
{
    char stat[256];

    snprintf(stat, sizeof stat, "%d (%s) %c %d 0 0 0 0 0 0 0 0 0 0 0 0 0 0 1 0\n", id, name, state,
             parent);
    put(stat, "proc/%d/stat", id);
    put("Name:\tx\nRssAnon:\t1024 kB\nRssFile:\t44 kB\nRssShmem:\t0 kB\n", "proc/%d/status", id);
}

static void add_worker(int id, const char *folder)
{
    char path[32];

    add_process(id, "vagus-worker", 'S', 1);
    snprintf(path, sizeof path, "proc/%d/cmdline", id);

    FILE *file = fopen(path, "w");
    require(file);
    fprintf(file, "vagus-worker%c--dir%c%s%c", 0, 0, folder, 0);
    fclose(file);
}

TEST(tasks_of_a_worker_are_no_foreign_load)
{
    put("MemTotal: 1000000 kB\nMemAvailable: 400000 kB\n", "proc/meminfo");
    put("0.00 0.00 0.00 5/9 99\n", "proc/loadavg");
    put("some avg10=12.50 avg60=0.00\n", "proc/pressure/io");
    add_worker(10, "/srv/node");
    add_process(11, "sh", 'R', 10);
    add_process(12, "a) R 1 (b", 'R', 11);
    add_process(20, "hog", 'R', 1);
    add_process(21, "vagus-workers", 'R', 1);
    add_process(22, "idle", 'S', 1);
    read_again(node_source_create);
    assert_metric("node_foreign_runnable", 2);
    assert_metric("node_mem_foreign", 600000 - 3 * 1024);
    assert_metric("node_pressure_io", 12.5);
    assert_true(isnan(value_of("node_pressure_cpu")));
}

TEST(a_star_stands_for_the_folders_directly_within)
{
    static const char *const folders[] = {"/s/nodes/a", "/s/nodes/b", "/s/nodes/a/b", "/s/nodes2"};

    tree.config.worker_dir = "/s/nodes/*";
    put("MemTotal: 1000000 kB\nMemAvailable: 400000 kB\n", "proc/meminfo");
    put("0.00 0.00 0.00 1/9 99\n", "proc/loadavg");
    for (int i = 0; i < 4; i++) {
        add_worker(10 + i, folders[i]);
        for (int task = 0; task < 1 << i; task++)
            add_process(100 * (i + 1) + task, "hog", 'R', 10 + i);
    }
    read_again(node_source_create);
    assert_metric("node_foreign_runnable", 4 + 8);
}

/* gmond is in the group a/b. */
static void enter_cgroup(int version)
{
    tree.config.node_is_cgroup = true;
    put("MemTotal: 1000000 kB\nMemAvailable: 900000 kB\nSReclaimable: 30000 kB\n", "proc/meminfo");
    put("0.00 0.00 0.00 1/9 99\n", "proc/loadavg");
    put(version == 1 ? "4:memory:/a/b\n" : "0::/a/b\n", "proc/self/cgroup");
    put(version == 1 ? "1 0 0:1 / /sys/fs/cgroup rw - cgroup cgroup rw,memory\n"
                     : "1 0 0:1 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n",
        "proc/self/mountinfo");
}

TEST(v2_tells_which_slab_is_reclaimable)
{
    enter_cgroup(2);
    put("409600000\n", "sys/fs/cgroup/a/memory.max");
    put("307200000\n", "sys/fs/cgroup/a/memory.current");
    put("anon 10240000\ninactive_file 20480000\nactive_file 10240000\nslab_reclaimable 256000000\n"
        "slab_unreclaimable 10240000\nslab 266240000\n",
        "sys/fs/cgroup/a/memory.stat");
    read_again(node_source_create);
    assert_metric("node_mem_available", 380000);
    assert_metric("node_mem_foreign", 20000);
}

TEST(in_v1_no_more_is_reclaimable_than_on_the_whole_host)
{
    enter_cgroup(1);
    put("409600000\n", "sys/fs/cgroup/a/memory.limit_in_bytes");
    put("102400000\n", "sys/fs/cgroup/a/memory.usage_in_bytes");
    put("20480000\n", "sys/fs/cgroup/a/memory.kmem.usage_in_bytes");
    put("active_file 7\ntotal_inactive_file 1024000\ntotal_active_file 0\n",
        "sys/fs/cgroup/a/memory.stat");
    read_again(node_source_create);
    assert_metric("node_mem_available", 321000);
    put("92160000\n", "sys/fs/cgroup/a/memory.kmem.usage_in_bytes");
    read_again(node_source_create);
    assert_metric("node_mem_available", 331000);
}

/* As under the packaged unit. 12 is an orphan of the task 11; 13 has no group of its own. */
TEST(a_tasks_own_group_of_v2_counts_once_and_whole)
{
    enter_cgroup(2);
    add_worker(10, "/var/lib/vagus/node");
    for (int id = 11; id <= 13; id++) {
        add_process(id, "task", 'S', 10);
        put(id < 13 ? "0::/unit/tasks/1\n" : "0::/unit/daemons\n", "proc/%d/cgroup", id);
    }
    put("10\n13\n", "sys/fs/cgroup/unit/daemons/cgroup.procs");
    put("40960000\n", "sys/fs/cgroup/unit/daemons/memory.current");
    put("11\n12\n", "sys/fs/cgroup/unit/tasks/1/cgroup.procs");
    put("61440000\n", "sys/fs/cgroup/unit/tasks/1/memory.current");
    put("shmem 40960000\ninactive_file 10240000\n", "sys/fs/cgroup/unit/tasks/1/memory.stat");
    read_again(node_source_create);
    assert_metric("node_mem_foreign", 100000 - 4 * 1024);

    /* Tasks that are still there are measured on a thread, which then wakes the loop. */
    read_again(node_source_create);
    event_base_loop(tree.base, EVLOOP_ONCE);
    read_again(node_source_create);
    assert_metric("node_mem_foreign", 100000 - 2 * 1024 - 50000);
}

TEST(the_lowest_limit_up_the_tree_binds)
{
    enter_cgroup(2);
    put("cpu memory\n", "sys/fs/cgroup/cgroup.controllers");
    put("25000 100000\n", "sys/fs/cgroup/a/cpu.max");
    put("50000 100000\n", "sys/fs/cgroup/a/b/cpu.max");
    put("2048000\n", "sys/fs/cgroup/a/memory.max");
    put("512000\n", "sys/fs/cgroup/a/memory.current");
    put("anon 512000\ninactive_file 0\nactive_file 0\n", "sys/fs/cgroup/a/memory.stat");
    put("max\n", "sys/fs/cgroup/a/b/memory.max");
    read_again(node_source_create);
    assert_metric("node_cores", 0.25);
    assert_metric("node_mem_total", 2000);
    assert_metric("node_mem_available", 1500);
}

#define IN_TREE(test) cmocka_unit_test_setup_teardown(test, enter_tree, leave_tree)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_TREE(a_column_that_steps_back_counts_as_still),
        IN_TREE(cpus_go_by_their_label_and_come_and_go),
        IN_TREE(a_machine_of_many_cpus_is_read_to_the_end),
        IN_TREE(traffic_counts_once_at_the_real_devices),
        IN_TREE(the_only_link_of_a_container_counts),
        IN_TREE(counters_that_wrap_reset_come_or_go_make_no_spike),
        IN_TREE(tasks_of_a_worker_are_no_foreign_load),
        IN_TREE(a_star_stands_for_the_folders_directly_within),
        IN_TREE(v2_tells_which_slab_is_reclaimable),
        IN_TREE(in_v1_no_more_is_reclaimable_than_on_the_whole_host),
        IN_TREE(a_tasks_own_group_of_v2_counts_once_and_whole),
        IN_TREE(the_lowest_limit_up_the_tree_binds),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
