/* Each GPU. NVIDIA's are numbered as by nvidia-smi, and AMD's after them in ROCm's order. */
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "collect/devices/devices.h"
#include "gpu/gpu.h"

enum { MOST_GPUS = 64, ROUNDS_A_SEARCH = 4 };

static const struct figure TABLE[GPU_FIGURES] = {
    [GPU_USE] = {"gpu_use", "%", "GPU Use", "Share of the time with work", FIGURE_WHOLE},
    [GPU_MEMORY_USE] = {"gpu_memory_busy", "%", "GPU Memory Busy",
                        "Share of the time in which its memory is read or written", FIGURE_WHOLE},
    [GPU_MEMORY_USED] = {"gpu_memory_used", "bytes", "GPU Memory Used", "Its memory in use",
                         FIGURE_WHOLE},
    [GPU_MEMORY_TOTAL] = {"gpu_memory_total", "bytes", "GPU Memory", "All its memory",
                          FIGURE_WHOLE},
    [GPU_CELSIUS] = {"gpu_temp", "C", "GPU Temperature", "The temperature of its chip",
                     FIGURE_LEVEL},
    [GPU_WATTS] = {"gpu_power", "W", "GPU Power", "What it draws", FIGURE_LEVEL},
    [GPU_WATTS_LIMIT] = {"gpu_power_limit", "W", "GPU Power Limit", "What it may draw",
                         FIGURE_LEVEL},
    [GPU_CLOCK] = {"gpu_clock", "MHz", "GPU Clock", "The clock rate of its cores", FIGURE_WHOLE},
    [GPU_MEMORY_CLOCK] = {"gpu_memory_clock", "MHz", "GPU Memory Clock",
                          "The clock rate of its memory", FIGURE_WHOLE},
    [GPU_THROTTLED] = {"gpu_throttled", "", "GPU Throttled",
                       "1 while heat or power holds its clock down", FIGURE_WHOLE},
    [GPU_CORRECTED] = {"gpu_errors_corrected", "errors", "GPU Corrected Errors",
                       "Errors corrected since its driver was loaded", FIGURE_WHOLE},
    [GPU_UNCORRECTED] = {"gpu_errors_uncorrected", "errors", "GPU Uncorrected Errors",
                         "Errors since then that lost data", FIGURE_WHOLE},
    [GPU_FAILING] = {"gpu_failing", "", "GPU Failing",
                     "1 while it is lost, silent or has uncorrected errors", FIGURE_SILENCE},
};

struct known {
    gpu_list gpus;
    unsigned rounds; /* since the last search */
    bool is_searching;
    struct complaint trouble;
};

/* It has no pointers to free, since the prober may drop it. Pages that no GPU fills cost nothing.
 */
struct search {
    struct probe probe;
    struct error trouble;
    size_t count;
    char sys[PATH_MAX];
    struct gpu gpus[MOST_GPUS];
};

static void search_for_gpus(struct probe *probe)
{
    struct search *search = (struct search *)probe;
    gpu_list found = {0};
    struct error error;

    search->trouble.text[0] = '\0';
    if (gpu_list_nvidia(&found, &error) < 0)
        search->trouble = error;
    if (gpu_list_amd(&found, search->sys, &error) < 0)
        search->trouble = error;
    for (search->count = 0; search->count < found.count && search->count < MOST_GPUS;
         search->count++)
        search->gpus[search->count] = found.items[search->count];
    array_release(&found);
}

static void on_searched(struct probe *probe, bool answered)
{
    const struct search *search = (struct search *)probe;
    struct devices *devices = probe->context;
    struct known *known = devices->state;

    known->is_searching = false;
    if (!answered) {
        /* Without its persistence daemon, NVIDIA's driver takes a second to start each GPU. */
        known->rounds = 0;
        return;
    }
    if (search->trouble.text[0])
        log_complain(&known->trouble, "%s", search->trouble.text);

    /* One that has vanished is not forgotten: it is failing. */
    bool has_more = search->count > known->gpus.count;
    if (search->count == 0 || search->count < known->gpus.count ||
        array_extend(&known->gpus, search->count) < 0)
        return;
    memcpy(known->gpus.items, search->gpus, search->count * sizeof(struct gpu));
    if (has_more)
        devices->source.refresh(&devices->source, clock_monotonic());
}

static void begin_search(struct devices *devices, struct known *known)
{
    struct search *search = malloc(sizeof *search);

    if (!search)
        return;
    search->probe = (struct probe){search_for_gpus, on_searched, devices, "search for GPUs"};
    snprintf(search->sys, sizeof search->sys, "%s", devices->roots->sys);
    prober_submit(devices->settings.prober, &search->probe);
    known->is_searching = true;
}

static void read_gpu(const void *gpu, double *values)
{
    gpu_read_figures(gpu, values);
}

static void list(struct devices *devices)
{
    struct known *known = devices->state;

    for (size_t number = 0; number < known->gpus.count; number++) {
        const struct gpu *gpu = &known->gpus.items[number];
        char key[32];

        snprintf(key, sizeof key, "gpu %zu", number);

        struct device *device = devices_see(devices, key + strlen("gpu "), NULL);
        if (device)
            device_probe(devices, device, key, read_gpu, gpu, sizeof *gpu);
    }
    if (!known->is_searching && known->rounds++ % ROUNDS_A_SEARCH == 0)
        begin_search(devices, known);
}

static void release(void *state)
{
    array_release(&((struct known *)state)->gpus);
}

const struct device_kind GPUS = {"gpu_devices",
                                 "gpu",
                                 {"gpu"},
                                 FIGURES(TABLE),
                                 .list = list,
                                 .is_probed = true,
                                 .state_size = sizeof(struct known),
                                 .release = release};
