/* Is there room for journals, output and RRDs? */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/disk.h"
#include "base/file.h"
#include "doctor/checks.h"
#include "listing/text.h"

/* FULL_BYTES is about what one node's RRDs take. */
static const double FULL_BYTES = 32 << 20;
static const double TIGHT_BYTES = 1 << 30;
static const double TIGHT_PART = 0.1;
enum { FEWEST_INODES = 100 };

static void check_disk(json_t *findings, const char *folder)
{
    char size[TEXT_SIZE];
    struct statvfs disk;

    if (statvfs(folder, &disk) < 0) {
        findings_add(findings, "disk", VERDICT_PROBLEM, "Cannot look at the disk under %s: %s.",
                     folder, strerror(errno));
        return;
    }

    double free_bytes = (double)disk.f_bavail * (double)disk.f_frsize;
    bool tight = free_bytes < TIGHT_BYTES && disk.f_bavail < TIGHT_PART * (double)disk.f_blocks;
    int64_t room;
    bool full = free_bytes < FULL_BYTES || (disk_room(folder, &room) == 0 && room <= 0);

    text_size(free_bytes, size);
    if (disk.f_flag & ST_RDONLY) {
        findings_add(findings, "disk", VERDICT_PROBLEM, "The disk under %s is read-only.", folder);
        findings_advise(findings, "Mount it for writing, or choose another folder with --dir.");
    } else if (disk.f_files > 0 && disk.f_favail < FEWEST_INODES) {
        findings_add(findings, "disk", VERDICT_PROBLEM, "The disk under %s has run out of inodes.",
                     folder);
        findings_advise(findings, "Remove files there; `du --inodes` shows where they are.");
    } else if (full || tight) {
        findings_add(findings, "disk", full ? VERDICT_PROBLEM : VERDICT_WARNING,
                     "The disk under %s is %s: %s free.", folder, full ? "full" : "nearly full",
                     size);
        findings_advise(findings, "Free some space, or choose another folder with --dir. History, "
                                  "jobs and their output are stored there.");
    } else {
        findings_add(findings, "disk", VERDICT_OK, "The disk under %s has %s free.", folder, size);
    }
}

void check_disks(json_t *findings, const char *folder)
{
    struct stat state, archive;
    char rrds[PATH_MAX];

    if (stat(folder, &state) < 0)
        return;
    check_disk(findings, folder);
    if (file_path(rrds, NULL, "%s/rrds", folder) == 0 && stat(rrds, &archive) == 0 &&
        archive.st_dev != state.st_dev)
        check_disk(findings, rrds);
}
