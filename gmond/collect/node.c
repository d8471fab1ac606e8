/* What the dispatcher weighs a node by: its cores, its memory, how hard they are pressed, and what
 * others than our own tasks take of them. The node is the host, or with node_scope = cgroup the
 * part of it that this process is confined to. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/cgroup/cgroup.h"
#include "base/text.h"
#include "collect/census.h"
#include "collect/collect.h"
#include "collect/load.h"

enum { CPU_PRESSURE, MEMORY_PRESSURE, IO_PRESSURE, PRESSURES };
enum {
    CORES = PRESSURES,
    FOREIGN_RUNNABLE,
    MEMORY_TOTAL,
    MEMORY_AVAILABLE,
    MEMORY_FOREIGN,
    METRICS
};

static const double LIMITS_EVERY_SECONDS = 5;

#define NODE(name, type, format, units, title, summary)                   \
    {                                                                     \
        name, type, format, units, SLOPE_BOTH, 60, "node", title, summary \
    }
#define MEMORY(name, title, summary) NODE(name, METRIC_DOUBLE, "%.0f", "KB", title, summary)
#define PRESSURE(name, title, what)              \
    NODE(name, METRIC_FLOAT, "%.1f", "%", title, \
         "Share of the last 10 s that a task waited for " what)

static const struct metric_description DESCRIPTIONS[METRICS] = {
    [CPU_PRESSURE] = PRESSURE("node_pressure_cpu", "CPU Pressure", "a CPU"),
    [MEMORY_PRESSURE] = PRESSURE("node_pressure_memory", "Memory Pressure", "memory"),
    [IO_PRESSURE] = PRESSURE("node_pressure_io", "I/O Pressure", "a disk"),
    [CORES] = NODE("node_cores", METRIC_FLOAT, "%.2f", "CPUs", "Usable Cores",
                   "The cores that affinity and quota leave to the node"),
    [FOREIGN_RUNNABLE] = NODE("node_foreign_runnable", METRIC_FLOAT, "%.0f", "threads",
                              "Foreign Load", "Runnable threads that are no task of Vagus"),
    [MEMORY_TOTAL] = MEMORY("node_mem_total", "Node Memory", "The memory that the node may use"),
    [MEMORY_AVAILABLE] =
        MEMORY("node_mem_available", "Node Memory Available", "What is left of it for new work"),
    [MEMORY_FOREIGN] = MEMORY("node_mem_foreign", "Foreign Memory", "What is in use outside Vagus"),
};

static const char *const PRESSURE_FILES[PRESSURES] = {"pressure/cpu", "pressure/memory",
                                                      "pressure/io"};

struct node {
    struct source source;
    const struct config *config;
    struct kernel_file meminfo, loadavg, pressures[PRESSURES];
    struct census *census;
    double hidden_runnable; /* at the last census */

    double limits_read;
    struct cgroup_limits limits;
    double online_cpus, usable_cpus;
    cpu_set_t affinity;
};

static const struct cgroup_limit *limiting_group(const struct cgroup_limit *limit)
{
    return isfinite(limit->amount) ? limit : NULL;
}

static void read_limits(struct node *node, double now)
{
    const struct roots *roots = &node->config->roots;

    node->limits_read = now;
    node->usable_cpus = node->online_cpus = sysconf(_SC_NPROCESSORS_ONLN);
    if (!node->config->node_is_cgroup)
        return;
    cgroup_read_limits(roots->proc, roots->sys, &node->limits);
    if (sched_getaffinity(0, sizeof node->affinity, &node->affinity) == 0)
        node->usable_cpus = CPU_COUNT(&node->affinity);
}

static struct load_line read_load(struct node *node)
{
    struct load_line line;

    return load_line_read(&node->loadavg, &line) == 0 ? line : (struct load_line){0};
}

/* Returns the bytes in use. */
static double report_memory(struct node *node, const char *meminfo)
{
    const struct cgroup_limit *limit = &node->limits.memory;
    double total = kernel_labelled(meminfo, "MemTotal:");
    double available = kernel_labelled(meminfo, "MemAvailable:");

    if (limit->amount / 1024 < total) {
        double used = cgroup_memory_in_use(node->config->roots.proc, limit->folder, limit->unified);

        total = limit->amount / 1024;
        available = fmax(fmin(available, total - used / 1024), 0);
    }
    metric_set_number(&node->source.metrics[MEMORY_TOTAL], total);
    metric_set_number(&node->source.metrics[MEMORY_AVAILABLE], available);
    return (total - available) * 1024;
}

static int take_census(struct node *node, double now, const char *meminfo, double bytes_in_use,
                       struct census_result *result)
{
    struct load_line before = read_load(node);
    struct census_scope scope = {
        .cpu_group = limiting_group(&node->limits.cores),
        .memory_group = limiting_group(&node->limits.memory),
        .cpus = node->usable_cpus < node->online_cpus ? &node->affinity : NULL,
        .newest_id = before.newest_id,
        .runnable_per_cpu = (before.runnable - 1.0) / node->online_cpus,
        .bytes_in_use = bytes_in_use,
        .shared_bytes = kernel_labelled(meminfo, "Shmem:") * 1024,
    };

    if (census_take(node->census, &scope, now, result) < 0)
        return -1;

    /* What we cannot see is the kernel's count less what we can. A short task of ours may fall
     * between the two, so it is believed only when it shows twice in a row. */
    double hidden = 0;
    if (result->partial) {
        double others = fmin(before.runnable, read_load(node).runnable) - 1;

        hidden = fmax(others - result->own_runnable - result->foreign_runnable, 0);
    }
    result->foreign_runnable += fmin(hidden, node->hidden_runnable);
    node->hidden_runnable = hidden;
    return 0;
}

/* Only the groups of v2 keep pressure figures. */
static double read_pressure(struct node *node, int resource)
{
    static const char label[] = "some avg10=";
    const struct cgroup_limit *own =
        resource == CPU_PRESSURE ? &node->limits.cores : &node->limits.memory;
    char of_group[64] = "";

    if (limiting_group(own) && own->unified)
        kernel_peek(of_group, sizeof of_group, "%s/%s.pressure", own->folder,
                    basename(PRESSURE_FILES[resource]));

    const char *text = of_group[0] ? of_group : kernel_file_read(&node->pressures[resource]);
    return text && starts_with(text, label) ? strtod(text + strlen(label), NULL) : NAN;
}

static void refresh(struct source *source, double now)
{
    struct node *node = (struct node *)source;
    struct metric *metrics = source->metrics;
    struct census_result result;

    if (now - node->limits_read >= LIMITS_EVERY_SECONDS)
        read_limits(node, now);
    metric_set_number(&metrics[CORES], fmin(node->usable_cpus, node->limits.cores.amount));
    for (int resource = 0; resource < PRESSURES; resource++) {
        if (metrics[resource].wanted)
            metric_set_number(&metrics[resource], read_pressure(node, resource));
    }

    const char *meminfo = kernel_file_read(&node->meminfo);
    double bytes_in_use = report_memory(node, meminfo);
    bool counted = (metrics[FOREIGN_RUNNABLE].wanted || metrics[MEMORY_FOREIGN].wanted) &&
                   take_census(node, now, meminfo, bytes_in_use, &result) == 0;

    metric_set_number(&metrics[FOREIGN_RUNNABLE], counted ? round(result.foreign_runnable) : NAN);
    metric_set_number(&metrics[MEMORY_FOREIGN], counted ? result.foreign_bytes / 1024 : NAN);
}

static void destroy(struct source *source)
{
    struct node *node = (struct node *)source;

    kernel_file_close(&node->meminfo);
    kernel_file_close(&node->loadavg);
    for (int resource = 0; resource < PRESSURES; resource++)
        kernel_file_close(&node->pressures[resource]);
    census_destroy(node->census);
    free(node);
}

struct source *node_source_create(const struct collect_settings *settings)
{
    const char *proc_root = settings->config->roots.proc;
    struct node *node = source_allocate(sizeof *node, "node_module", DESCRIPTIONS, METRICS);

    if (!node)
        return NULL;
    node->source.refresh = refresh;
    node->source.destroy = destroy;
    node->config = settings->config;
    node->meminfo = (struct kernel_file){.folder = proc_root, .name = "meminfo"};
    node->loadavg = (struct kernel_file){.folder = proc_root, .name = "loadavg"};
    for (int resource = 0; resource < PRESSURES; resource++)
        node->pressures[resource] =
            (struct kernel_file){proc_root, PRESSURE_FILES[resource], .is_optional = true};
    node->limits_read = -INFINITY;
    node->limits.cores.amount = node->limits.memory.amount = INFINITY;
    node->census = census_create(settings);
    if (node->census)
        return &node->source;
    free(node);
    return NULL;
}
