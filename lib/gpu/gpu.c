#include "gpu/gpu.h"

#include <math.h>

double gpu_read_use(const struct gpu *gpu)
{
    return gpu->driver->read_use(gpu);
}

void gpu_read_figures(const struct gpu *gpu, double figures[GPU_FIGURES])
{
    for (int i = 0; i < GPU_FIGURES; i++)
        figures[i] = NAN;
    figures[GPU_FAILING] = 0;
    gpu->driver->read_figures(gpu, figures);
    if (figures[GPU_UNCORRECTED] > 0)
        figures[GPU_FAILING] = 1;
}

int gpu_read_processes(const struct gpu *gpu, gpu_process_list *processes)
{
    double sum = 0;

    processes->count = 0;
    if (gpu->driver->read_processes(gpu, processes) < 0)
        return -1;
    ARRAY_EACH (process, processes)
        sum += process->share;
    ARRAY_EACH (process, processes)
        process->share = sum > 0 ? process->share / sum : 1.0 / (double)processes->count;
    return 0;
}
