/* NVML is never shut down or unloaded, since a call that hangs may still be inside it. */
#include <dlfcn.h>
#include <errno.h>
#include <math.h>

#include "base/clock.h"
#include "gpu/gpu.h"
#include "gpu/nvml.h"

enum { MOST_PROCESSES = 1024 }; /* on one GPU; each takes hundreds of megabytes of it */

/* An older driver lacks some functions. */
#define NVML(library, function, ...)                             \
    __extension__({                                              \
        __typeof__(function) *found = dlsym(library, #function); \
        found ? found(__VA_ARGS__) : NVML_FUNCTION_NOT_FOUND;    \
    })

#define ASK(gpu, function, ...) NVML((gpu)->library, function, (gpu)->handle, __VA_ARGS__)

static bool means_lost(int status)
{
    return status == NVML_GPU_IS_LOST || status == NVML_RESET_REQUIRED;
}

static double read_use(const struct gpu *gpu)
{
    struct nvml_utilization use;

    return ASK(gpu, nvmlDeviceGetUtilizationRates, &use) == NVML_SUCCESS ? (double)use.gpu : NAN;
}

static int read_memory(const struct gpu *gpu, double figures[GPU_FIGURES])
{
    struct nvml_memory_v2 memory = {.version = NVML_MEMORY_V2};
    struct nvml_memory older;
    int status = ASK(gpu, nvmlDeviceGetMemoryInfo_v2, &memory);

    if (status == NVML_FUNCTION_NOT_FOUND &&
        (status = ASK(gpu, nvmlDeviceGetMemoryInfo, &older)) == NVML_SUCCESS)
        memory = (struct nvml_memory_v2){.total = older.total, .used = older.used};
    if (status == NVML_SUCCESS) {
        figures[GPU_MEMORY_USED] = (double)memory.used;
        figures[GPU_MEMORY_TOTAL] = (double)memory.total;
    }
    return status;
}

static double read_clock(const struct gpu *gpu, int clock)
{
    unsigned megahertz;

    return ASK(gpu, nvmlDeviceGetClockInfo, clock, &megahertz) == NVML_SUCCESS ? (double)megahertz
                                                                               : NAN;
}

static double count_errors(const struct gpu *gpu, int kind)
{
    uint64_t count;
    int status = ASK(gpu, nvmlDeviceGetTotalEccErrors, kind, NVML_SINCE_DRIVER_LOAD, &count);

    return status == NVML_SUCCESS ? (double)count : NAN;
}

static double read_throttled(const struct gpu *gpu)
{
    uint64_t reasons;

    if (ASK(gpu, nvmlDeviceGetCurrentClocksThrottleReasons, &reasons) != NVML_SUCCESS)
        return NAN;
    return (reasons & (NVML_POWER_CAP | NVML_HARDWARE_SLOWDOWN | NVML_SOFTWARE_THERMAL |
                       NVML_HARDWARE_THERMAL | NVML_POWER_BRAKE)) != 0;
}

static void read_figures(const struct gpu *gpu, double figures[GPU_FIGURES])
{
    struct nvml_utilization use;
    unsigned number;

    if (!gpu->usable)
        return;

    int status = gpu->handle ? ASK(gpu, nvmlDeviceGetUtilizationRates, &use) : NVML_GPU_IS_LOST;
    if (means_lost(status) || means_lost(read_memory(gpu, figures))) {
        figures[GPU_FAILING] = 1;
        return;
    }
    if (status == NVML_SUCCESS) {
        figures[GPU_USE] = use.gpu;
        figures[GPU_MEMORY_USE] = use.memory;
    }
    if (ASK(gpu, nvmlDeviceGetTemperature, NVML_TEMPERATURE_GPU, &number) == NVML_SUCCESS)
        figures[GPU_CELSIUS] = number;
    if (ASK(gpu, nvmlDeviceGetPowerUsage, &number) == NVML_SUCCESS)
        figures[GPU_WATTS] = number / 1e3;
    if (ASK(gpu, nvmlDeviceGetEnforcedPowerLimit, &number) == NVML_SUCCESS)
        figures[GPU_WATTS_LIMIT] = number / 1e3;
    figures[GPU_CLOCK] = read_clock(gpu, NVML_CLOCK_SM);
    figures[GPU_MEMORY_CLOCK] = read_clock(gpu, NVML_CLOCK_MEMORY);
    figures[GPU_THROTTLED] = read_throttled(gpu);
    figures[GPU_CORRECTED] = count_errors(gpu, NVML_CORRECTED);
    figures[GPU_UNCORRECTED] = count_errors(gpu, NVML_UNCORRECTED);
}

static void read_shares(const struct gpu *gpu, gpu_process_list *processes)
{
    struct nvml_process_sample samples[MOST_PROCESSES];
    unsigned count = MOST_PROCESSES;
    uint64_t a_second_ago = (uint64_t)((clock_wall() - 1) * 1e6);

    if (ASK(gpu, nvmlDeviceGetProcessUtilization, samples, &count, a_second_ago) != NVML_SUCCESS)
        return;
    ARRAY_EACH (process, processes)
        for (unsigned i = 0; i < count; i++)
            if ((pid_t)samples[i].pid == process->pid)
                process->share += samples[i].sm;
}

static int read_processes(const struct gpu *gpu, gpu_process_list *processes)
{
    struct nvml_process listed[MOST_PROCESSES];
    unsigned count = MOST_PROCESSES;

    errno = EIO;
    if (ASK(gpu, nvmlDeviceGetComputeRunningProcesses_v3, &count, listed) != NVML_SUCCESS)
        return -1;
    for (unsigned i = 0; i < count; i++) {
        double memory = listed[i].memory == NVML_NOT_AVAILABLE ? NAN : (double)listed[i].memory;

        if (array_push(processes, (struct gpu_process){(pid_t)listed[i].pid, memory, 0}) < 0)
            return -1;
    }
    if (count > 1)
        read_shares(gpu, processes);
    return 0;
}

static const struct gpu_driver DRIVER = {read_use, read_figures, read_processes};

/* Leaves `*library` NULL on a machine without the driver. */
static int open_library(void **library, unsigned *count, struct error *error)
{
    void *opened = dlopen(NVML_LIBRARY, RTLD_LAZY | RTLD_LOCAL);
    int status = opened ? NVML(opened, nvmlDeviceGetCount_v2, count) : NVML_DRIVER_NOT_LOADED;

    if (status == NVML_UNINITIALIZED && (status = NVML(opened, nvmlInit_v2, )) == NVML_SUCCESS)
        status = NVML(opened, nvmlDeviceGetCount_v2, count);
    *library = status == NVML_SUCCESS ? opened : NULL;
    if (status == NVML_SUCCESS || status == NVML_DRIVER_NOT_LOADED)
        return 0;

    __typeof__(nvmlErrorString) *describe = dlsym(opened, "nvmlErrorString");
    return error_set(error, EIO, "cannot read NVIDIA's GPUs: " NVML_LIBRARY " says \"%s\"",
                     describe ? describe(status) : "");
}

int gpu_list_nvidia(gpu_list *list, struct error *error)
{
    void *library;
    unsigned count = 0;

    if (open_library(&library, &count, error) < 0)
        return -1;
    for (unsigned index = 0; library && index < count; index++) {
        struct gpu gpu = {.driver = &DRIVER, .library = library};
        int status = NVML(library, nvmlDeviceGetHandleByIndex_v2, index, &gpu.handle);

        /* One that is lost keeps its place, without a handle. */
        gpu.usable = status != NVML_NO_PERMISSION;
        if (status != NVML_SUCCESS)
            gpu.handle = NULL;
        else if (ASK(&gpu, nvmlDeviceGetUUID, gpu.uuid, sizeof gpu.uuid) != NVML_SUCCESS)
            gpu.uuid[0] = '\0';
        if (array_push(list, gpu) < 0)
            return error_no_memory(error);
    }
    return 0;
}

int gpu_find_mig(struct gpu *gpu, const char *uuid)
{
    unsigned count;

    *gpu = (struct gpu){.driver = &DRIVER, .usable = true};
    if (open_library(&gpu->library, &count, NULL) == 0 && gpu->library &&
        NVML(gpu->library, nvmlDeviceGetHandleByUUID, uuid, &gpu->handle) == NVML_SUCCESS)
        return 0;
    errno = ENODEV;
    return -1;
}
