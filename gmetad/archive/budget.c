#include "archive/budget.h"

#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <math.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "archive/names.h"
#include "base/clock.h"
#include "base/size.h"

/* While the budget is used up, the files are counted again now and then, since some may have been
 * removed. Counting takes at most 1/RECOUNT_SHARE of the time. */
enum { RECOUNT_SHARE = 50 };

static void count_files(struct budget *budget, const char *root)
{
    double began = clock_monotonic();
    /* Clusters may be linked from other file systems. */
    FTS *tree = fts_open((char *[]){(char *)root, NULL}, FTS_LOGICAL | FTS_NOCHDIR, NULL);
    int64_t used = 0;

    /* The files of the batch that is under way are still drafts. */
    for (const FTSENT *entry; tree && (entry = fts_read(tree));)
        if (entry->fts_info == FTS_F &&
            fnmatch("@(*.rrd|" NAMES_DRAFT_PREFIX "*)", entry->fts_name, FNM_EXTMATCH) == 0)
            used += entry->fts_statp->st_size;
    if (tree)
        fts_close(tree);
    budget->used = used;
    budget->recount_from = clock_monotonic() + fmax(1, RECOUNT_SHARE * (clock_monotonic() - began));
}

int budget_check(struct budget *budget, const char *root, int64_t bytes, struct error *error)
{
    double limit = (double)budget->bytes, least_free = (double)budget->least_free;
    struct statvfs disk = {0};
    char text[SIZE_TEXT_SIZE];

    if ((budget->share > 0 || least_free > 0) && statvfs(root, &disk) == 0)
        limit += budget->share * (double)disk.f_blocks * (double)disk.f_frsize;
    if (disk.f_blocks > 0 && least_free > 0 &&
        (double)disk.f_bavail * (double)disk.f_frsize - (double)bytes < least_free)
        return error_set(error, EFBIG, "the disk is down to rrd_min_free, %s",
                         text_size(least_free, text));
    if (limit == 0)
        return 0;
    if (budget->recount_from == 0 ||
        ((double)(budget->used + bytes) > limit && clock_monotonic() >= budget->recount_from))
        count_files(budget, root);
    if ((double)(budget->used + bytes) <= limit)
        return 0;
    return error_set(error, EFBIG, "the RRDs have reached rrd_budget, %s", text_size(limit, text));
}

void budget_charge(struct budget *budget, int64_t bytes)
{
    if (budget->recount_from > 0)
        budget->used += bytes;
}
