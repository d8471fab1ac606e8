/* After the kernel's Documentation/gpu/amdgpu, and ROCm's description of the KFD topology. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "gpu/gpu.h"

enum { TEXT_SIZE = 4096 };

/* A program that only looks at a GPU holds a little of its memory, too. */
static const double LEAST_MEMORY_IN_USE = 16 << 20;

/* Returns the size, and leaves the text empty on failure. */
static size_t read_text(int folder, const char *name, char text[TEXT_SIZE])
{
    int file = openat(folder, name, O_RDONLY | O_CLOEXEC);
    ssize_t size = file < 0 ? -1 : read(file, text, TEXT_SIZE - 1);

    file_close(file);
    text[size < 0 ? 0 : size] = '\0';
    return size < 0 ? 0 : (size_t)size;
}

static double read_number(int folder, const char *name)
{
    char text[TEXT_SIZE];

    return read_text(folder, name, text) > 0 ? strtod(text, NULL) : NAN;
}

static uint64_t number_after(const char *text, const char *label)
{
    const char *found = strstr(text, label);

    return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}

static int open_device(const struct gpu *gpu)
{
    char path[PATH_MAX];

    snprintf(path, sizeof path, "%s/class/drm/renderD%u/device", gpu->sys, gpu->render_minor);
    return open(path, O_PATH | O_CLOEXEC);
}

static DIR *open_listing(int folder, const char *name)
{
    int opened = openat(folder, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = opened < 0 ? NULL : fdopendir(opened);

    if (!listing)
        file_close(opened);
    return listing;
}

/* NULL at the end, and for a NULL listing. */
static const char *next_name(DIR *listing)
{
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (entry->d_name[0] != '.')
            return entry->d_name;
    return NULL;
}

static void close_listing(DIR *listing)
{
    if (listing)
        closedir(listing);
}

static double read_use(const struct gpu *gpu)
{
    int device = open_device(gpu);
    double use = read_number(device, "gpu_busy_percent");

    file_close(device);
    return use;
}

static double read_either(int folder, const char *name, const char *other)
{
    double number = read_number(folder, name);

    return isnan(number) ? read_number(folder, other) : number;
}

static void read_sensors(int device, double figures[GPU_FIGURES])
{
    DIR *monitors = open_listing(device, "hwmon");
    const char *name = next_name(monitors);
    int sensors = name ? openat(dirfd(monitors), name, O_PATH | O_CLOEXEC) : -1;

    /* The edge; or the junction, which is all that the MI300 has. */
    figures[GPU_CELSIUS] = read_either(sensors, "temp1_input", "temp2_input") / 1e3;
    figures[GPU_WATTS] = read_either(sensors, "power1_average", "power1_input") / 1e6;
    figures[GPU_WATTS_LIMIT] = read_number(sensors, "power1_cap") / 1e6;
    figures[GPU_CLOCK] = read_number(sensors, "freq1_input") / 1e6;
    figures[GPU_MEMORY_CLOCK] = read_number(sensors, "freq2_input") / 1e6;
    file_close(sensors);
    close_listing(monitors);
}

/* Each block of the chip that detects errors has a file. */
static void count_errors(int device, double figures[GPU_FIGURES])
{
    DIR *blocks = open_listing(device, "ras");
    char text[TEXT_SIZE];

    for (const char *name; (name = next_name(blocks));) {
        if (!strstr(name, "_err_count") || read_text(dirfd(blocks), name, text) == 0)
            continue;
        figures[GPU_CORRECTED] =
            fmax(figures[GPU_CORRECTED], 0) + (double)number_after(text, "ce:");
        figures[GPU_UNCORRECTED] =
            fmax(figures[GPU_UNCORRECTED], 0) + (double)number_after(text, "ue:");
    }
    close_listing(blocks);
}

/* gpu_metrics is a binary table. Versions 1.0 to 1.3 have the throttle status in one place; later
 * ones move it or lack it. */
static double read_throttled(int device)
{
    enum { FORMAT_AT = 2, CONTENT_AT = 3, STATUS_AT = 68 };
    char table[TEXT_SIZE];
    uint32_t status;

    if (read_text(device, "gpu_metrics", table) < STATUS_AT + sizeof status ||
        table[FORMAT_AT] != 1 || (uint8_t)table[CONTENT_AT] > 3)
        return NAN;
    memcpy(&status, table + STATUS_AT, sizeof status);
    return status == UINT32_MAX ? NAN : (double)(status != 0);
}

static void read_figures(const struct gpu *gpu, double figures[GPU_FIGURES])
{
    int device = open_device(gpu);

    figures[GPU_FAILING] = device < 0 && errno == ENOENT;
    figures[GPU_USE] = read_number(device, "gpu_busy_percent");
    figures[GPU_MEMORY_USE] = read_number(device, "mem_busy_percent");
    figures[GPU_MEMORY_USED] = read_number(device, "mem_info_vram_used");
    figures[GPU_MEMORY_TOTAL] = read_number(device, "mem_info_vram_total");
    figures[GPU_THROTTLED] = read_throttled(device);
    read_sensors(device, figures);
    count_errors(device, figures);
    file_close(device);
}

static bool has_queue_on(const struct gpu *gpu, int process)
{
    DIR *queues = open_listing(process, "queues");
    char path[PATH_MAX];
    bool found = false;

    for (const char *name; !found && (name = next_name(queues));) {
        snprintf(path, sizeof path, "%s/gpuid", name);
        found = read_number(dirfd(queues), path) == gpu->kfd_id;
    }
    close_listing(queues);
    return found;
}

/* ROCm's work goes past the DRM scheduler, so a process's fdinfo does not show it. KFD does. */
static int read_processes(const struct gpu *gpu, gpu_process_list *processes)
{
    char path[PATH_MAX], memory_file[32], occupancy_file[32];
    int status = 0;

    snprintf(path, sizeof path, "%s/class/kfd/kfd/proc", gpu->sys);
    snprintf(memory_file, sizeof memory_file, "vram_%u", gpu->kfd_id);
    snprintf(occupancy_file, sizeof occupancy_file, "stats_%u/cu_occupancy", gpu->kfd_id);

    DIR *all = opendir(path);
    if (!all)
        return -1;
    for (const char *name; status == 0 && (name = next_name(all));) {
        int folder = openat(dirfd(all), name, O_PATH | O_CLOEXEC);
        struct gpu_process process = {.pid = (pid_t)strtol(name, NULL, 10),
                                      .memory = read_number(folder, memory_file)};

        if (process.memory >= LEAST_MEMORY_IN_USE || has_queue_on(gpu, folder)) {
            process.share = fmax(read_number(folder, occupancy_file), 0);
            status = array_push(processes, process);
        }
        file_close(folder);
    }
    closedir(all);
    return status;
}

static const struct gpu_driver DRIVER = {read_use, read_figures, read_processes};

/* The topology lists CPUs too, without SIMD units. A cgroup hides the GPUs that it denies. */
static bool read_node(struct gpu *gpu, int node)
{
    char properties[TEXT_SIZE], device[32];

    read_text(node, "properties", properties);
    if (number_after(properties, "simd_count ") == 0)
        return false;
    gpu->render_minor = (unsigned)number_after(properties, "drm_render_minor ");
    if (number_after(properties, "unique_id ") != 0)
        snprintf(gpu->uuid, sizeof gpu->uuid, "GPU-%016" PRIx64,
                 number_after(properties, "unique_id "));
    gpu->kfd_id = (unsigned)fmin(fmax(read_number(node, "gpu_id"), 0), UINT_MAX);
    snprintf(device, sizeof device, "/dev/dri/renderD%u", gpu->render_minor);
    gpu->usable = access(device, R_OK | W_OK) == 0;
    return true;
}

int gpu_list_amd(gpu_list *list, const char *sys, struct error *error)
{
    for (unsigned number = 0;; number++) {
        struct gpu gpu = {.driver = &DRIVER};
        char path[PATH_MAX];

        if (snprintf(gpu.sys, sizeof gpu.sys, "%s", sys) >= (int)sizeof gpu.sys)
            return error_set(error, ENAMETOOLONG, "the path of sysfs is too long");
        snprintf(path, sizeof path, "%s/class/kfd/kfd/topology/nodes/%u", gpu.sys, number);

        int node = open(path, O_PATH | O_CLOEXEC);
        if (node < 0)
            return 0;

        bool is_gpu = read_node(&gpu, node);
        file_close(node);
        if (is_gpu && array_push(list, gpu) < 0)
            return error_no_memory(error);
    }
}
