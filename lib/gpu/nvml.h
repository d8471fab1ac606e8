/* The part of NVML's binary interface that we use, after NVIDIA's "NVML API Reference". The
 * functions are only declared for their types: nothing links to them. */
#pragma once

#include <stdint.h>

#define NVML_LIBRARY "libnvidia-ml.so.1"

enum nvml_status {
    NVML_SUCCESS = 0,
    NVML_UNINITIALIZED = 1,
    NVML_INVALID_ARGUMENT = 2,
    NVML_NOT_SUPPORTED = 3,
    NVML_NO_PERMISSION = 4,
    NVML_NOT_FOUND = 6,
    NVML_INSUFFICIENT_SIZE = 7,
    NVML_DRIVER_NOT_LOADED = 9,
    NVML_FUNCTION_NOT_FOUND = 13,
    NVML_GPU_IS_LOST = 15,
    NVML_RESET_REQUIRED = 16,
};

enum { NVML_TEMPERATURE_GPU = 0 };
enum { NVML_CLOCK_SM = 1, NVML_CLOCK_MEMORY = 2 };
enum { NVML_CORRECTED = 0, NVML_UNCORRECTED = 1 };
enum { NVML_SINCE_DRIVER_LOAD = 0 };

/* Reasons for a lower clock. The others are idleness and settings. */
enum {
    NVML_POWER_CAP = 0x4,
    NVML_HARDWARE_SLOWDOWN = 0x8,
    NVML_SOFTWARE_THERMAL = 0x20,
    NVML_HARDWARE_THERMAL = 0x40,
    NVML_POWER_BRAKE = 0x80,
};

#define NVML_NOT_AVAILABLE UINT64_MAX

struct nvml_utilization {
    unsigned gpu, memory;
};

struct nvml_memory {
    uint64_t total, free, used; /* the last includes what the driver reserves */
};

struct nvml_memory_v2 {
    unsigned version;
    uint64_t total, reserved, free, used;
};

#define NVML_MEMORY_V2 (sizeof(struct nvml_memory_v2) | 2 << 24)

struct nvml_process {
    unsigned pid;
    uint64_t memory;
    unsigned gpu_instance, compute_instance;
};

struct nvml_process_sample {
    unsigned pid;
    uint64_t microseconds; /* since the epoch */
    unsigned sm, memory, encoder, decoder;
};

int nvmlInit_v2(void);
const char *nvmlErrorString(int status);
int nvmlDeviceGetCount_v2(unsigned *count);
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device);
int nvmlDeviceGetHandleByUUID(const char *uuid, void **device);
int nvmlDeviceGetUUID(void *device, char *uuid, unsigned size);
int nvmlDeviceGetUtilizationRates(void *device, struct nvml_utilization *utilization);
int nvmlDeviceGetMemoryInfo(void *device, struct nvml_memory *memory);
int nvmlDeviceGetMemoryInfo_v2(void *device, struct nvml_memory_v2 *memory);
int nvmlDeviceGetTemperature(void *device, int sensor, unsigned *celsius);
int nvmlDeviceGetPowerUsage(void *device, unsigned *milliwatts);
int nvmlDeviceGetEnforcedPowerLimit(void *device, unsigned *milliwatts);
int nvmlDeviceGetClockInfo(void *device, int clock, unsigned *megahertz);
int nvmlDeviceGetCurrentClocksThrottleReasons(void *device, uint64_t *reasons);
int nvmlDeviceGetTotalEccErrors(void *device, int kind, int period, uint64_t *count);
int nvmlDeviceGetComputeRunningProcesses_v3(void *device, unsigned *count,
                                            struct nvml_process *processes);
int nvmlDeviceGetProcessUtilization(void *device, struct nvml_process_sample *samples,
                                    unsigned *count, uint64_t since_microseconds);
