/* Load averages and counts of threads: Ganglia's load_module and proc_module. */
#include "collect/load.h"

#include <stdlib.h>

#include "collect/collect.h"

enum { ONE, FIVE, FIFTEEN, RUNNING, TOTAL, METRICS };

static const struct metric_description DESCRIPTIONS[METRICS] = {
    [ONE] = {"load_one", METRIC_FLOAT, "%.2f", " ", SLOPE_BOTH, 70, "load",
             "One Minute Load Average", "The load average over one minute"},
    [FIVE] = {"load_five", METRIC_FLOAT, "%.2f", " ", SLOPE_BOTH, 325, "load",
              "Five Minute Load Average", "The load average over five minutes"},
    [FIFTEEN] = {"load_fifteen", METRIC_FLOAT, "%.2f", " ", SLOPE_BOTH, 950, "load",
                 "Fifteen Minute Load Average", "The load average over fifteen minutes"},
    [RUNNING] = {"proc_run", METRIC_UINT32, "%u", " ", SLOPE_BOTH, 950, "process",
                 "Total Running Processes", "Threads that run or wait for a CPU, gmond aside"},
    [TOTAL] = {"proc_total", METRIC_UINT32, "%u", " ", SLOPE_BOTH, 950, "process",
               "Total Processes", "Threads in any state"},
};

struct load {
    struct source source;
    struct kernel_file loadavg;
};

int load_line_read(struct kernel_file *loadavg, struct load_line *line)
{
    const char *next = kernel_file_read(loadavg);

    if (!next)
        return -1;

    /* The kernel always writes two decimals. */
    for (int i = ONE; i <= FIFTEEN; i++) {
        line->averages[i] = kernel_count(&next);
        if (*next++ != '.')
            return -1;
        line->averages[i] += kernel_count(&next) / 100.0;
    }
    line->runnable = kernel_count(&next);
    if (*next++ != '/')
        return -1;
    line->threads = kernel_count(&next);
    line->newest_id = kernel_count(&next);
    return 0;
}

static void refresh(struct source *source, double now UNUSED)
{
    struct load_line line;

    if (load_line_read(&((struct load *)source)->loadavg, &line) < 0) {
        source_forget_readings(source);
        return;
    }
    for (int i = ONE; i <= FIFTEEN; i++)
        metric_set_number(&source->metrics[i], line.averages[i]);
    metric_set_number(&source->metrics[RUNNING], line.runnable > 0 ? line.runnable - 1 : 0);
    metric_set_number(&source->metrics[TOTAL], line.threads);
}

static void destroy(struct source *source)
{
    kernel_file_close(&((struct load *)source)->loadavg);
    free(source);
}

struct source *load_source_create(const struct collect_settings *settings)
{
    struct load *load = source_allocate(sizeof *load, "load_module", DESCRIPTIONS, METRICS);

    if (!load)
        return NULL;
    load->source.refresh = refresh;
    load->source.destroy = destroy;
    load->loadavg = (struct kernel_file){.folder = settings->config->roots.proc, .name = "loadavg"};
    return &load->source;
}
