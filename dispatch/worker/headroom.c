#include "worker/headroom.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>

#include "base/cgroup/cgroup.h"
#include "base/file.h"
#include "worker/figures.h"

struct headroom {
    struct cgroup_limit limit;
    double total;
    int meminfo, kills; /* open files */
    bool counts_all_kills;
};

static int open_kills(const char *folder, bool unified)
{
    char path[PATH_MAX];

    if (file_path(path, NULL, "%s/%s", folder, unified ? "memory.events" : "memory.oom_control") <
        0)
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC);
}

/* Under v2 the worker's own group may lack the controller. Then a group above counts for it. */
static int open_own_kills(const struct cgroup_limit *limit)
{
    struct cgroup_place own;
    int file = -1;

    if (cgroup_find_own("/proc", "/sys", "memory", &own) == 0)
        file = open_kills(own.folder, own.unified);
    if (file < 0 && isfinite(limit->amount))
        file = open_kills(limit->folder, limit->unified);
    return file;
}

static double read_meminfo(const struct headroom *headroom, const char *label)
{
    char text[FIGURES_SIZE];

    return figures_number(figures_reread(headroom->meminfo, text), label) * 1024;
}

struct headroom *headroom_create(void)
{
    struct headroom *headroom = malloc(sizeof *headroom);
    struct cgroup_limits limits;

    if (!headroom)
        return NULL;
    cgroup_read_limits("/proc", "/sys", &limits);
    headroom->limit = limits.memory;
    headroom->meminfo = open("/proc/meminfo", O_RDONLY | O_CLOEXEC);
    headroom->kills = open_own_kills(&limits.memory);
    headroom->counts_all_kills = headroom->kills < 0;
    if (headroom->counts_all_kills)
        headroom->kills = open("/proc/vmstat", O_RDONLY | O_CLOEXEC);
    headroom->total = fmin(read_meminfo(headroom, "MemTotal:"), limits.memory.amount);
    return headroom;
}

void headroom_destroy(struct headroom *headroom)
{
    if (!headroom)
        return;
    file_close(headroom->meminfo);
    file_close(headroom->kills);
    free(headroom);
}

double headroom_total(const struct headroom *headroom)
{
    return headroom->total;
}

double headroom_read(const struct headroom *headroom)
{
    const struct cgroup_limit *limit = &headroom->limit;
    double under_limit = INFINITY;

    if (isfinite(limit->amount))
        under_limit = limit->amount - cgroup_memory_in_use("/proc", limit->folder, limit->unified);
    return fmin(read_meminfo(headroom, "MemAvailable:"), under_limit);
}

double headroom_read_kills(const struct headroom *headroom)
{
    char text[FIGURES_SIZE];

    return fmax(figures_number(figures_reread(headroom->kills, text), "oom_kill "), 0);
}

bool headroom_counts_all_kills(const struct headroom *headroom)
{
    return headroom->counts_all_kills;
}
