/* Stands in for NVIDIA's library, as its manual describes it. Each GPU is a numbered folder below
 * $NVML_STANDIN, with a file for each answer; tests/harness/gpus.py writes them. A missing file is
 * "not supported". The file `status` makes every call fail with its number, and `hang` wait. */
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gpu/nvml.h"

enum { MOST_GPUS = 16, TEXT_SIZE = 4096 };

static const char NUMBERS[MOST_GPUS] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
static bool initialized;

/* A NULL device is the library itself. */
static bool read_file(const char *device, const char *name, char text[TEXT_SIZE])
{
    char path[PATH_MAX];

    if (device)
        snprintf(path, sizeof path, "%s/%d/%s", getenv("NVML_STANDIN"), *device, name);
    else
        snprintf(path, sizeof path, "%s/%s", getenv("NVML_STANDIN"), name);

    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    text[fread(text, 1, TEXT_SIZE - 1, file)] = '\0';
    fclose(file);
    return true;
}

static int answer(const void *device, const char *name, char text[TEXT_SIZE])
{
    if (!initialized)
        return NVML_UNINITIALIZED;
    if (!device)
        return NVML_INVALID_ARGUMENT;
    while (read_file(device, "hang", text))
        usleep(50000);
    if (read_file(device, "status", text))
        return (int)strtol(text, NULL, 10);
    return read_file(device, name, text) ? NVML_SUCCESS : NVML_NOT_SUPPORTED;
}

static int answer_wide(const void *device, const char *name, uint64_t *number)
{
    char text[TEXT_SIZE] = "";
    int status = answer(device, name, text);

    *number = strtoull(text, NULL, 10);
    return status;
}

static int answer_narrow(const void *device, const char *name, unsigned *number)
{
    uint64_t wide;
    int status = answer_wide(device, name, &wide);

    *number = (unsigned)wide;
    return status;
}

int nvmlInit_v2(void)
{
    char text[TEXT_SIZE];

    if (read_file(NULL, "status", text))
        return (int)strtol(text, NULL, 10);
    initialized = true;
    return NVML_SUCCESS;
}

const char *nvmlErrorString(int status)
{
    return status == 18 ? "Driver/library version mismatch" : "Unknown Error";
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    char text[TEXT_SIZE];

    for (*count = 0; *count < MOST_GPUS && read_file(&NUMBERS[*count], "uuid", text);)
        ++*count;
    return initialized ? NVML_SUCCESS : NVML_UNINITIALIZED;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device)
{
    char text[TEXT_SIZE];

    *device = (void *)&NUMBERS[index];
    return answer(*device, "uuid", text);
}

int nvmlDeviceGetHandleByUUID(const char *uuid, void **device)
{
    char text[TEXT_SIZE];

    for (unsigned index = 0; index < MOST_GPUS; index++)
        if (read_file(&NUMBERS[index], "mig", text) && strcmp(text, uuid) == 0)
            return nvmlDeviceGetHandleByIndex_v2(index, device);
    return NVML_NOT_FOUND;
}

int nvmlDeviceGetUUID(void *device, char *uuid, unsigned size)
{
    char text[TEXT_SIZE] = "";
    int status = answer(device, "uuid", text);

    return snprintf(uuid, size, "%s", text) < (int)size ? status : NVML_INSUFFICIENT_SIZE;
}

int nvmlDeviceGetUtilizationRates(void *device, struct nvml_utilization *utilization)
{
    answer_narrow(device, "memory_use", &utilization->memory);
    return answer_narrow(device, "use", &utilization->gpu);
}

int nvmlDeviceGetMemoryInfo_v2(void *device, struct nvml_memory_v2 *memory)
{
    if (memory->version != 0x02000028)
        return NVML_INVALID_ARGUMENT;
    answer_wide(device, "memory_used", &memory->used);
    return answer_wide(device, "memory_total", &memory->total);
}

int nvmlDeviceGetTemperature(void *device, int sensor, unsigned *celsius)
{
    return sensor == 0 ? answer_narrow(device, "celsius", celsius) : NVML_INVALID_ARGUMENT;
}

int nvmlDeviceGetPowerUsage(void *device, unsigned *milliwatts)
{
    return answer_narrow(device, "milliwatts", milliwatts);
}

int nvmlDeviceGetEnforcedPowerLimit(void *device, unsigned *milliwatts)
{
    return answer_narrow(device, "limit_milliwatts", milliwatts);
}

int nvmlDeviceGetClockInfo(void *device, int clock, unsigned *megahertz)
{
    static const char *const clocks[] = {"graphics_clock", "sm_clock", "memory_clock"};

    return answer_narrow(device, clocks[clock], megahertz);
}

int nvmlDeviceGetCurrentClocksThrottleReasons(void *device, uint64_t *reasons)
{
    return answer_wide(device, "reasons", reasons);
}

int nvmlDeviceGetTotalEccErrors(void *device, int kind, int period, uint64_t *count)
{
    return period == 0 ? answer_wide(device, kind == 0 ? "corrected" : "uncorrected", count)
                       : NVML_NOT_SUPPORTED;
}

/* `processes` has a line for each: its number, its memory and its use. */
static int list_processes(void *device, unsigned *count, struct nvml_process *processes,
                          struct nvml_process_sample *samples)
{
    char text[TEXT_SIZE], *next = text;
    int status = answer(device, "processes", text);
    unsigned room = *count;

    *count = 0;
    for (unsigned pid; status == NVML_SUCCESS && (pid = strtoul(next, &next, 10)) > 0; ++*count) {
        uint64_t memory = strtoull(next, &next, 10);
        unsigned use = strtoul(next, &next, 10);

        if (*count == room)
            return NVML_INSUFFICIENT_SIZE;
        if (processes)
            processes[*count] = (struct nvml_process){pid, memory, UINT_MAX, UINT_MAX};
        else
            samples[*count] = (struct nvml_process_sample){.pid = pid, .sm = use};
    }
    return status;
}

int nvmlDeviceGetComputeRunningProcesses_v3(void *device, unsigned *count,
                                            struct nvml_process *processes)
{
    return list_processes(device, count, processes, NULL);
}

int nvmlDeviceGetProcessUtilization(void *device, struct nvml_process_sample *samples,
                                    unsigned *count, uint64_t since_microseconds)
{
    (void)since_microseconds;
    return list_processes(device, count, NULL, samples);
}
