/* Space on local file systems. statvfs may never return, so a thread surveys them, and a mount that
 * holds up one survey is left out of the next ones until it answers. */
#include <math.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <utlist.h>

#include "base/cgroup/mounts.h"
#include "base/hash.h"
#include "base/offload.h"
#include "collect/collect.h"
#include "collect/kernel_file.h"

enum { TOTAL, FREE, FULLEST, METRICS };
enum { MOST_SURVEYS = 8 };

static const double PATIENCE_SECONDS = 2;
static const double GIGABYTE = 1e9;

static const struct metric_description DESCRIPTIONS[METRICS] = {
    [TOTAL] = {"disk_total", METRIC_DOUBLE, "%.3f", "GB", SLOPE_BOTH, 1200, "disk",
               "Total Disk Space", "The size of all local file systems"},
    [FREE] = {"disk_free", METRIC_DOUBLE, "%.3f", "GB", SLOPE_BOTH, 180, "disk",
              "Disk Space Available", "What users can still write to them"},
    [FULLEST] = {"part_max_used", METRIC_FLOAT, "%.1f", "%", SLOPE_BOTH, 180, "disk",
                 "Maximum Disk Space Used", "How full the fullest of them is"},
};

/* A file system, however often it is mounted. */
struct volume {
    const char *identity;
    const char *pool; /* of ZFS, whose datasets share their free space; or NULL */
    bool is_overlay;
    bool skipped;
    double used, free;
    UT_hash_handle hh;
    char path[];
};

struct survey {
    struct disk *disk;
    double began;
    struct volume *volumes;
    _Atomic(const struct volume *) asking;
    bool given_up;
    struct survey *next;
};

struct disk {
    struct source source;
    const struct roots *roots;
    struct kernel_file mountinfo;
    struct offload *threads;
    struct survey *surveys; /* the newest first */
    struct complaint hung;
};

static bool is_of_type(const struct mount *mount, const char *type)
{
    return strcmp(mount->type, type) == 0;
}

static bool is_local(const struct mount *mount)
{
    if (comma_list_has(mount->super_options, "ro") || mount->read_only)
        return false;
    if (is_of_type(mount, "zfs"))
        return true;
    if (is_of_type(mount, "overlay"))
        return strcmp(mount->point, "/") == 0;
    return strncmp(mount->source, "/dev/", strlen("/dev/")) == 0 &&
           !comma_list_has("gfs,gfs2,ocfs2,gpfs,tmpfs,devtmpfs", mount->type) &&
           strncmp(mount->type, "fuse.", strlen("fuse.")) != 0;
}

static bool is_hung(const struct disk *disk, const char *identity)
{
    for (const struct survey *survey = disk->surveys; survey; survey = survey->next) {
        const struct volume *asking = survey->asking;

        if (asking && strcmp(asking->identity, identity) == 0)
            return true;
    }
    return false;
}

static void add_volume(struct survey *survey, const struct mount *mount)
{
    /* Each subvolume of btrfs has a device number of its own. */
    const char *identity = is_of_type(mount, "btrfs") ? mount->source : mount->device;
    const char *root = survey->disk->roots->mounts;
    struct volume *volume;

    HASH_FIND_STR(survey->volumes, identity, volume);
    if (volume || is_hung(survey->disk, identity))
        return;
    volume = calloc(1, sizeof *volume + strlen(root) + strlen(mount->point) + strlen(identity) +
                           strlen(mount->source) + 3);
    if (!volume)
        return;

    char *room = stpcpy(stpcpy(volume->path, root), mount->point) + 1;
    volume->identity = room;
    room = stpcpy(room, identity) + 1;
    if (is_of_type(mount, "zfs"))
        volume->pool = memcpy(room, mount->source, strcspn(mount->source, "/"));
    volume->is_overlay = is_of_type(mount, "overlay");
    HASH_ADD_KEYPTR(hh, survey->volumes, volume->identity, strlen(volume->identity), volume);
    if (HASH_ADD_FAILED(volume))
        free(volume);
}

static void ask_volumes(void *context)
{
    struct survey *survey = context;

    for (struct volume *volume = survey->volumes; volume; volume = volume->hh.next) {
        struct statvfs space;

        survey->asking = volume;
        volume->skipped = statvfs(volume->path, &space) < 0 || space.f_blocks == 0;
        if (!volume->skipped) {
            volume->free = (double)space.f_bavail * space.f_frsize;
            volume->used = (double)space.f_blocks * space.f_frsize - volume->free;
        }
    }
    survey->asking = NULL;
}

/* A container's /etc/hosts is often bound in from the disk that holds its overlay. */
static bool shares_space(const struct volume *one, const struct volume *other)
{
    if (one->pool && other->pool)
        return strcmp(one->pool, other->pool) == 0;
    return one->is_overlay && one->used + one->free == other->used + other->free;
}

static void merge_into(struct volume *kept, struct volume *volumes)
{
    for (struct volume *other = volumes; other; other = other->hh.next) {
        if (other == kept || other->skipped || !shares_space(kept, other))
            continue;
        other->skipped = true;
        if (kept->pool) {
            kept->used += other->used;
            kept->free = fmax(kept->free, other->free);
        }
    }
}

static void report(struct source *source, struct volume *volumes)
{
    double total = 0, free = 0, fullest = 0;

    for (struct volume *volume = volumes; volume; volume = volume->hh.next) {
        if (!volume->skipped && (volume->pool || volume->is_overlay))
            merge_into(volume, volumes);
    }
    for (const struct volume *volume = volumes; volume; volume = volume->hh.next) {
        if (volume->skipped)
            continue;
        total += volume->used + volume->free;
        free += volume->free;
        fullest = fmax(fullest, volume->used / (volume->used + volume->free));
    }
    metric_set_number(&source->metrics[TOTAL], total / GIGABYTE);
    metric_set_number(&source->metrics[FREE], free / GIGABYTE);
    metric_set_number(&source->metrics[FULLEST], 100 * fullest);
    for (int i = 0; i < METRICS; i++)
        source->metrics[i].wanted = false;
    source_refreshed(source);
}

static void on_surveyed(void *context, bool ran)
{
    struct survey *survey = context;
    struct disk *disk = survey->disk;
    struct volume *volume = survey->volumes;

    if (ran) {
        LL_DELETE(disk->surveys, survey);
        if (!survey->given_up)
            report(&disk->source, survey->volumes);
    }
    HASH_CLEAR(hh, survey->volumes);
    for (struct volume *next; volume; volume = next) {
        next = volume->hh.next;
        free(volume);
    }
    free(survey);
}

static bool may_begin(struct disk *disk, double now)
{
    struct survey *last = disk->surveys;

    if (last && !last->given_up) {
        const struct volume *asking = last->asking;

        if (!asking || now - last->began < PATIENCE_SECONDS)
            return false;
        last->given_up = true;
        log_complain(&disk->hung, "%s does not answer, and is left out of the disk metrics",
                     asking->path);
    }
    return offload_pending(disk->threads) < MOST_SURVEYS;
}

/* Listing the mounts costs the kernel more than all our other files together, and it tells when
 * they have changed. Returns a copy to cut up and free, or NULL. */
static char *read_mounts(struct disk *disk)
{
    struct kernel_file *file = &disk->mountinfo;
    bool unchanged = file->opened && poll(&(struct pollfd){file->descriptor, POLLPRI}, 1, 0) == 0;
    const char *text = unchanged ? (char *)file->content.data : kernel_file_read(file);

    return text ? strdup(text) : NULL;
}

static void refresh(struct source *source, double now)
{
    struct disk *disk = (struct disk *)source;
    char *mounts = may_begin(disk, now) ? read_mounts(disk) : NULL, *lines = mounts;
    struct survey *survey = mounts ? calloc(1, sizeof *survey) : NULL;

    if (!survey) {
        free(mounts);
        return;
    }
    survey->disk = disk;
    survey->began = now;
    for (struct mount mount; mounts_next(&lines, &mount);) {
        if (is_local(&mount))
            add_volume(survey, &mount);
    }
    free(mounts);
    if (offload_submit(disk->threads, ask_volumes, on_surveyed, survey) == 0)
        LL_PREPEND(disk->surveys, survey);
    else
        on_surveyed(survey, false);
}

static void destroy(struct source *source)
{
    struct disk *disk = (struct disk *)source;

    offload_abandon(disk->threads);
    kernel_file_close(&disk->mountinfo);
    free(disk);
}

struct source *disk_source_create(const struct collect_settings *settings)
{
    struct disk *disk = source_allocate(sizeof *disk, "disk_module", DESCRIPTIONS, METRICS);

    if (!disk)
        return NULL;
    disk->source.refresh = refresh;
    disk->source.destroy = destroy;
    disk->source.slow = true;
    disk->roots = &settings->config->roots;
    disk->mountinfo = (struct kernel_file){
        .folder = disk->roots->proc, .name = "self/mountinfo", .has_long_lines = true};
    disk->threads = offload_create(settings->base, MOST_SURVEYS);
    if (disk->threads)
        return &disk->source;
    free(disk);
    return NULL;
}
