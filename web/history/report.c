#include "history/report.h"

#include <math.h>

enum { BLUE = 0x2563d9, ORANGE = 0xe08a00, GREEN = 0x0f9d76, PINK = 0xc9508f, SKY = 0x56b4e9 };
enum { GREY = 0x667085, PALE = 0xe4e7ec };

enum { MOST_PARTS = 6 };

struct part {
    const char *label;
    const char *metric;
    uint32_t color;
    bool stacked;
};

struct layout {
    const char *title;
    const char *units;
    bool per_host;
    void (*derive)(struct chart *chart);
    struct part parts[MOST_PARTS];
};

/* Ganglia has no metric for memory in use: it is the total, less the other layers. */
static void derive_used_memory(struct chart *chart)
{
    enum { USED, CACHED, BUFFERS, FREE };
    struct curve *curves = chart->curves;

    curves[USED].metric = "mem_used";
    for (size_t i = 0; i < chart->timing.count; i++) {
        double used = curves[USED].values[i] - curves[FREE].values[i];

        for (int layer = CACHED; layer <= BUFFERS; layer++)
            if (!isnan(curves[layer].values[i]))
                used -= curves[layer].values[i];
        curves[USED].values[i] = used < 0 ? 0 : used;
    }
}

static const struct layout layouts[] = {
    [REPORT_CPU] = {.title = "CPU",
                    .units = "%",
                    .per_host = true,
                    .parts = {{"User", "cpu_user", BLUE, true},
                              {"System", "cpu_system", ORANGE, true},
                              {"Nice", "cpu_nice", GREEN, true},
                              {"Wait", "cpu_wio", PINK, true},
                              {"Steal", "cpu_steal", SKY, true},
                              {"Idle", "cpu_idle", PALE, true}}},
    [REPORT_LOAD] = {.title = "Load",
                     .units = "",
                     .parts = {{"1 min", "load_one", BLUE, true},
                               {"Running", "proc_run", ORANGE, false},
                               {"CPUs", "cpu_num", GREY, false}}},
    [REPORT_MEMORY] = {.title = "Memory",
                       .units = "KB",
                       .derive = derive_used_memory,
                       .parts = {{"Used", "mem_total", BLUE, true},
                                 {"Cached", "mem_cached", ORANGE, true},
                                 {"Buffers", "mem_buffers", GREEN, true},
                                 {"Free", "mem_free", PALE, true},
                                 {"Total", "mem_total", GREY, false}}},
    [REPORT_NETWORK] = {.title = "Network",
                        .units = "bytes/sec",
                        .parts = {{"In", "bytes_in", BLUE, false},
                                  {"Out", "bytes_out", ORANGE, false}}},
};

const char *report_add(struct chart *chart, enum report report, struct view_place place,
                       struct error *error)
{
    const struct layout *layout = &layouts[report];

    chart->derive = layout->derive;
    for (size_t i = 0; i < MOST_PARTS && layout->parts[i].label; i++) {
        const struct part *part = &layout->parts[i];
        const struct curve curve = {.label = part->label,
                                    .cluster = place.cluster,
                                    .host = place.host,
                                    .metric = part->metric,
                                    .units = layout->units,
                                    .color = part->color,
                                    .stacked = part->stacked,
                                    .per_host = layout->per_host};

        if (chart_add(chart, &curve, error) < 0)
            return NULL;
    }
    return layout->title;
}
