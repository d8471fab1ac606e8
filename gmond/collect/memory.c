/* Memory and swap, from /proc/meminfo. */
#include <math.h>
#include <stdlib.h>

#include "collect/collect.h"
#include "collect/kernel_file.h"

enum {
    TOTAL,
    FREE,
    AVAILABLE,
    SHARED,
    SHMEM,
    BUFFERS,
    CACHED,
    SLAB,
    SWAP_TOTAL,
    SWAP_FREE,
    METRICS
};

#define AMOUNT(name, slope, tmax, title, summary)                               \
    {                                                                           \
        name, METRIC_FLOAT, "%.0f", "KB", slope, tmax, "memory", title, summary \
    }
#define FIXED(name, title, summary) AMOUNT(name, SLOPE_ZERO, 1200, title, summary)
#define CHANGING(name, title, summary) AMOUNT(name, SLOPE_BOTH, 180, title, summary)

static const struct metric_description DESCRIPTIONS[METRICS] = {
    [TOTAL] = FIXED("mem_total", "Memory Total", "Memory that the kernel can use"),
    [FREE] = CHANGING("mem_free", "Free Memory", "Memory that holds nothing"),
    [AVAILABLE] =
        CHANGING("mem_available", "Available Memory", "Memory to be had without swapping"),
    [SHARED] = CHANGING("mem_shared", "Shared Memory", "Shared memory outside the page cache"),
    [SHMEM] = CHANGING("mem_shmem", "Shared Memory in Cache", "Shared memory and tmpfs"),
    [BUFFERS] = CHANGING("mem_buffers", "Memory Buffers", "Memory that caches block devices"),
    [CACHED] = CHANGING("mem_cached", "Cached Memory", "Memory that caches files"),
    [SLAB] = CHANGING("mem_sreclaimable", "Reclaimable Slab", "Kernel caches that can be freed"),
    [SWAP_TOTAL] = FIXED("swap_total", "Swap Space Total", "All swap space"),
    [SWAP_FREE] = CHANGING("swap_free", "Free Swap Space", "Swap space that holds nothing"),
};

/* Charts stack mem_shared on mem_cached, and Shmem is a part of Cached. So mem_shared stays what it
 * is in Ganglia: a line that no kernel since 2.4 has, and then 0. */
static const char *const LABELS[METRICS] = {
    [TOTAL] = "MemTotal:",     [FREE] = "MemFree:",      [AVAILABLE] = "MemAvailable:",
    [SHARED] = "MemShared:",   [SHMEM] = "Shmem:",       [BUFFERS] = "Buffers:",
    [CACHED] = "Cached:",      [SLAB] = "SReclaimable:", [SWAP_TOTAL] = "SwapTotal:",
    [SWAP_FREE] = "SwapFree:",
};

struct memory {
    struct source source;
    struct kernel_file meminfo;
};

static void refresh(struct source *source, double now UNUSED)
{
    const char *text = kernel_file_read(&((struct memory *)source)->meminfo);

    for (int i = 0; i < METRICS; i++) {
        double kilobytes = kernel_labelled(text, LABELS[i]);

        metric_set_number(&source->metrics[i],
                          i == SHARED && text ? fmax(kilobytes, 0) : kilobytes);
    }
}

static void destroy(struct source *source)
{
    kernel_file_close(&((struct memory *)source)->meminfo);
    free(source);
}

struct source *memory_source_create(const struct collect_settings *settings)
{
    struct memory *memory = source_allocate(sizeof *memory, "mem_module", DESCRIPTIONS, METRICS);

    if (!memory)
        return NULL;
    memory->source.refresh = refresh;
    memory->source.destroy = destroy;
    memory->meminfo =
        (struct kernel_file){.folder = settings->config->roots.proc, .name = "meminfo"};
    return &memory->source;
}
