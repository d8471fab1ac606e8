/* Space on all local file systems together. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>

#include "base/hash.h"
#include "collect/collect.h"
#include "collect/mount_table.h"

enum { TOTAL, FREE, FULLEST, METRICS };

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
    const char *pool; /* of ZFS, whose datasets share their free space; or NULL */
    bool is_overlay;
    bool skipped;
    double used, free;
    UT_hash_handle hh;
    char identity[];
};

struct question {
    struct probe probe;
    struct volume *volume;
    struct statvfs space; /* left zeroed on failure */
    char path[];
};

struct disk {
    struct source source;
    struct collect_settings settings;
    struct kernel_file mountinfo;
    struct volume *volumes; /* while some are being asked */
    size_t unanswered;
    struct complaint hung;
};

static struct volume *add_volume(struct disk *disk, const struct mount *mount)
{
    const char *identity = mount_identity(mount);
    struct volume *volume;

    HASH_FIND_STR(disk->volumes, identity, volume);
    if (volume ||
        !(volume = calloc(1, sizeof *volume + strlen(identity) + strlen(mount->source) + 2)))
        return NULL;

    char *room = stpcpy(volume->identity, identity) + 1;
    if (mount_is_of_type(mount, "zfs"))
        volume->pool = memcpy(room, mount->source, strcspn(mount->source, "/"));
    volume->is_overlay = mount_is_of_type(mount, "overlay");
    volume->skipped = true;
    HASH_ADD_STR(disk->volumes, identity, volume);
    if (!HASH_ADD_FAILED(volume))
        return volume;
    free(volume);
    return NULL;
}

static void forget_volumes(struct disk *disk)
{
    struct volume *volume = disk->volumes;

    HASH_CLEAR(hh, disk->volumes);
    for (struct volume *next; volume; volume = next) {
        next = volume->hh.next;
        free(volume);
    }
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

static void report(struct disk *disk)
{
    struct source *source = &disk->source;
    struct volume *volumes = disk->volumes;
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
    forget_volumes(disk);
    source_refreshed(source);
}

static void ask(struct probe *probe)
{
    struct question *question = (struct question *)probe;

    statvfs(question->path, &question->space);
}

static void on_answered(struct probe *probe, bool answered)
{
    const struct question *question = (struct question *)probe;
    const struct statvfs *space = &question->space;
    struct volume *volume = question->volume;
    struct disk *disk = probe->context;

    if (!answered) {
        log_complain(&disk->hung, "%s does not answer, and is left out of the disk metrics",
                     question->path);
    } else if (space->f_blocks > 0) {
        volume->skipped = false;
        volume->free = (double)space->f_bavail * space->f_frsize;
        volume->used = (double)space->f_blocks * space->f_frsize - volume->free;
    }
    if (--disk->unanswered == 0)
        report(disk);
}

static void ask_about(struct disk *disk, const struct mount *mount)
{
    const char *root = disk->settings.config->roots.mounts;
    struct volume *volume = add_volume(disk, mount);
    struct question *question =
        volume ? calloc(1, sizeof *question + strlen(root) + strlen(mount->point) + 1) : NULL;

    if (!question)
        return;
    question->probe = (struct probe){ask, on_answered, disk};
    question->volume = volume;
    snprintf(question->probe.key, PROBE_KEY_SIZE, "%s", volume->identity);
    stpcpy(stpcpy(question->path, root), mount->point);
    prober_submit(disk->settings.prober, &question->probe);
    disk->unanswered++;
}

static void refresh(struct source *source, double now UNUSED)
{
    struct disk *disk = (struct disk *)source;
    char *mounts = disk->unanswered == 0 ? mount_table_read(&disk->mountinfo) : NULL;
    char *lines = mounts;

    if (!mounts)
        return;
    for (struct mount mount; mounts_next(&lines, &mount);) {
        if (mount_is_local(&mount))
            ask_about(disk, &mount);
    }
    free(mounts);
    if (disk->unanswered == 0)
        report(disk);
}

static void destroy(struct source *source)
{
    struct disk *disk = (struct disk *)source;

    forget_volumes(disk);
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
    disk->settings = *settings;
    disk->mountinfo = MOUNT_TABLE(settings->config->roots.proc);
    return &disk->source;
}
