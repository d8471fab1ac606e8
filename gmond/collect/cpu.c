/* The shares of CPU time, from /proc/stat. Any column there may step back, and CPUs come and go, so
 * this keeps totals of its own that only grow, CPU by CPU. */
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "collect/collect.h"
#include "collect/kernel_file.h"

/* The columns of /proc/stat. A guest's time is counted in USER and NICE as well. */
enum {
    USER,
    NICE,
    SYSTEM,
    IDLE,
    WAIT,
    INTERRUPT,
    SOFT_INTERRUPT,
    STEAL,
    GUEST,
    GUEST_NICE,
    COLUMNS
};
enum { IDLE_SINCE_BOOT = COLUMNS, COUNT, SPEED, METRICS };
enum { MOST_CPUS = 65535 };

#define SHARE(name, title, summary)                                    \
    {                                                                  \
        name, METRIC_FLOAT, "%.1f", "%", SLOPE_BOTH, 90, "cpu", title, \
            "Share of CPU time " summary                               \
    }

static const struct metric_description DESCRIPTIONS[METRICS] = {
    [USER] = SHARE("cpu_user", "CPU User", "in programs"),
    [NICE] = SHARE("cpu_nice", "CPU Nice", "in programs of low priority"),
    [SYSTEM] = SHARE("cpu_system", "CPU System", "in the kernel, interrupts included"),
    [IDLE] = SHARE("cpu_idle", "CPU Idle", "with nothing to do"),
    [WAIT] = SHARE("cpu_wio", "CPU wio", "idle while a disk request was open"),
    [INTERRUPT] = SHARE("cpu_intr", "CPU intr", "in hardware interrupts"),
    [SOFT_INTERRUPT] = SHARE("cpu_sintr", "CPU sintr", "in software interrupts"),
    [STEAL] = SHARE("cpu_steal", "CPU steal", "that the hypervisor gave to others"),
    [GUEST] = SHARE("cpu_guest", "CPU guest", "in virtual machines"),
    [GUEST_NICE] = SHARE("cpu_gnice", "CPU guest nice", "in virtual machines of low priority"),
    [IDLE_SINCE_BOOT] = {"cpu_aidle", METRIC_FLOAT, "%.1f", "%", SLOPE_BOTH, 3800, "cpu",
                         "CPU aidle", "Share of CPU time with nothing to do, since boot"},
    [COUNT] = {"cpu_num", METRIC_UINT16, "%hu", "CPUs", SLOPE_ZERO, 1200, "cpu", "CPU Count",
               "CPUs that are online"},
    [SPEED] = {"cpu_speed", METRIC_UINT32, "%u", "MHz", SLOPE_ZERO, 1200, "cpu", "CPU Speed",
               "The clock rate of the first CPU"},
};

struct core {
    uint64_t ticks[COLUMNS];
    uint64_t last_seen; /* in which read */
};

struct cpu {
    struct source source;
    struct kernel_file stat;
    ARRAY(struct core) cores; /* by label */
    uint64_t reads;
    uint64_t totals[COLUMNS];
};

static uint64_t all_time(const uint64_t ticks[COLUMNS])
{
    uint64_t sum = 0;

    for (int column = USER; column <= STEAL; column++)
        sum += ticks[column];
    return sum;
}

static struct core *find_core(struct cpu *cpu, uint64_t label)
{
    if (label >= MOST_CPUS || array_extend(&cpu->cores, label + 1) < 0)
        return NULL;
    return &cpu->cores.items[label];
}

/* The first read counts all since boot. After it, a CPU counts from its second read in a row. */
static void add_growth(struct cpu *cpu, struct core *core, const char *columns)
{
    bool continues = core->last_seen + 1 == cpu->reads;

    for (int column = 0; column < COLUMNS; column++) {
        uint64_t ticks = kernel_count(&columns);

        if (continues && ticks > core->ticks[column])
            cpu->totals[column] += ticks - core->ticks[column];
        core->ticks[column] = ticks;
    }
    core->last_seen = cpu->reads;
}

static void refresh(struct source *source, double now UNUSED)
{
    struct cpu *cpu = (struct cpu *)source;
    char *lines = kernel_file_read(&cpu->stat);
    uint64_t since_boot[COLUMNS] = {0};
    unsigned online = 0;

    for (int metric = 0; metric < SPEED; metric++)
        source->metrics[metric].reading.kind = READING_NONE;
    if (!lines)
        return;

    cpu->reads++;
    for (const char *line; (line = strsep(&lines, "\n")) && strncmp(line, "cpu", 3) == 0;) {
        line += 3;
        if (*line == ' ') {
            for (int column = 0; column < COLUMNS; column++)
                since_boot[column] = kernel_count(&line);
            continue;
        }

        struct core *core = find_core(cpu, kernel_count(&line));
        if (core)
            add_growth(cpu, core, line);
        online++;
    }

    for (int column = 0; column < COLUMNS; column++) {
        uint64_t ticks = cpu->totals[column];

        if (column == SYSTEM)
            ticks += cpu->totals[INTERRUPT] + cpu->totals[SOFT_INTERRUPT];
        metric_set_ratio(&source->metrics[column], 100.0 * ticks, all_time(cpu->totals));
    }
    metric_set_number(&source->metrics[IDLE_SINCE_BOOT],
                      100.0 * since_boot[IDLE] / all_time(since_boot));
    metric_set_number(&source->metrics[COUNT], online);
}

/* 0 where the kernel does not tell, as in Ganglia. */
static double read_megahertz(const struct roots *roots)
{
    static const char *const labels[] = {"\ncpu MHz", "\nclock"};
    char text[4096];

    if (kernel_peek(text, sizeof text, "%s/devices/system/cpu/cpu0/cpufreq/scaling_max_freq",
                    roots->sys)[0])
        return strtod(text, NULL) / 1000;

    kernel_peek(text, sizeof text, "%s/cpuinfo", roots->proc);
    for (size_t i = 0; i < sizeof labels / sizeof *labels; i++) {
        const char *line = strstr(text, labels[i]);
        const char *colon = line ? strchr(line, ':') : NULL;

        if (colon)
            return strtod(colon + 1, NULL);
    }
    return 0;
}

static void destroy(struct source *source)
{
    struct cpu *cpu = (struct cpu *)source;

    kernel_file_close(&cpu->stat);
    array_release(&cpu->cores);
    free(cpu);
}

struct source *cpu_source_create(const struct collect_settings *settings)
{
    const struct roots *roots = &settings->config->roots;
    struct cpu *cpu = source_allocate(sizeof *cpu, "cpu_module", DESCRIPTIONS, METRICS);

    if (!cpu)
        return NULL;
    cpu->source.refresh = refresh;
    cpu->source.destroy = destroy;
    cpu->stat = (struct kernel_file){.folder = roots->proc, .name = "stat"};
    metric_set_number(&cpu->source.metrics[SPEED], (uint32_t)read_megahertz(roots));
    return &cpu->source;
}
