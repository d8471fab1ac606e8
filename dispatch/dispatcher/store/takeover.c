#include "dispatcher/store/takeover.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "control/state_folder.h"
#include "dispatcher/store/commit.h"
#include "dispatcher/store/history.h"
#include "dispatcher/store/records.h"

int takeover_seal(const char *folder, struct error *error)
{
    /* SQLite rebuilds the first from its log. */
    static const char *const dropped[] = {HISTORY_FILE "-shm", STATE_CONTROL_SOCKET};
    static const char *const renewed[] = {HISTORY_FILE, HISTORY_FILE "-wal"};
    char path[PATH_MAX];

    for (size_t i = 0; i < sizeof dropped / sizeof *dropped; i++)
        if (file_path(path, error, "%s/%s", folder, dropped[i]) == 0)
            unlink(path);
    for (size_t i = 0; i < sizeof renewed / sizeof *renewed; i++)
        if (file_path(path, error, "%s/%s", folder, renewed[i]) < 0 || file_renew(path, error) < 0)
            return -1;
    if (file_path(path, error, "%s/" RECORDS_FOLDER, folder) < 0 || journal_seal(path, error) < 0)
        return -1;
    return folder_sync(folder, error);
}

void takeover_drop_spools_after(const char *folder, uint64_t last_job)
{
    char path[PATH_MAX];
    DIR *spools = file_path(path, NULL, "%s/" SPOOL_FOLDER, folder) < 0 ? NULL : opendir(path);

    if (!spools)
        return;
    for (const struct dirent *entry; (entry = readdir(spools));)
        if (strtoull(entry->d_name, NULL, 10) > last_job)
            unlinkat(dirfd(spools), entry->d_name, 0);
    closedir(spools);
}
