/* The machine's GPUs: NVIDIA's through NVML, which is loaded if it is there, and AMD's from sysfs.
 *
 * Any of these calls may wait for a sick GPU without end, so keep them off the loop. They share no
 * state, and a `struct gpu` is a plain value that may be copied to any thread. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/array.h"
#include "base/error.h"

enum gpu_figure {
    GPU_USE,        /* percent of the time */
    GPU_MEMORY_USE, /* percent of the time in which its memory was read or written */
    GPU_MEMORY_USED,
    GPU_MEMORY_TOTAL, /* bytes */
    GPU_CELSIUS,
    GPU_WATTS,
    GPU_WATTS_LIMIT,
    GPU_CLOCK,
    GPU_MEMORY_CLOCK, /* MHz */
    GPU_THROTTLED,    /* 1 while heat or power holds its clock down */
    GPU_CORRECTED,
    GPU_UNCORRECTED, /* errors since its driver was loaded */
    GPU_FAILING,     /* 1 while it is lost, or has uncorrected errors */
    GPU_FIGURES
};

struct gpu_process {
    pid_t pid;
    double memory; /* bytes, or NaN */
    double share;  /* of the GPU's use, from 0 to 1 */
};

typedef ARRAY(struct gpu_process) gpu_process_list;

enum { GPU_TEXT_SIZE = 96, GPU_ROOT_SIZE = 256 };

struct gpu {
    const struct gpu_driver *driver;
    bool usable;              /* by this process; CUDA and ROCm count only those */
    char uuid[GPU_TEXT_SIZE]; /* as a mask such as CUDA_VISIBLE_DEVICES names it; or "" */

    /* The driver's. */
    void *library, *handle;
    unsigned kfd_id, render_minor;
    char sys[GPU_ROOT_SIZE];
};

typedef ARRAY(struct gpu) gpu_list;

/* Both add to the list, in the order of the PCI bus for NVIDIA and of ROCm for AMD. A machine
 * without the driver has none, which is no failure. `sys` is where sysfs is. */
int gpu_list_nvidia(gpu_list *list, struct error *error);
int gpu_list_amd(gpu_list *list, const char *sys, struct error *error);

/* Finds a MIG instance of an NVIDIA GPU by its name, "MIG-...". It reports its processes, but not
 * its use. */
int gpu_find_mig(struct gpu *gpu, const char *uuid);

/* What nvidia.c and amd.c each provide. */
struct gpu_driver {
    double (*read_use)(const struct gpu *gpu);
    void (*read_figures)(const struct gpu *gpu, double figures[GPU_FIGURES]);
    /* Gives the shares in any scale. */
    int (*read_processes)(const struct gpu *gpu, gpu_process_list *processes);
};

/* A figure that the GPU does not report is NaN. */
double gpu_read_use(const struct gpu *gpu);
void gpu_read_figures(const struct gpu *gpu, double figures[GPU_FIGURES]);

/* Replaces the list with those that compute on it; one that only draws is left out. Where the
 * driver does not say how they share the GPU, their shares are equal. */
int gpu_read_processes(const struct gpu *gpu, gpu_process_list *processes);
