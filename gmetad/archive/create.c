/* Creates RRD files. A file gets its name only once it is complete and durable, and never replaces
 * another. */
#include "archive/internal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "archive/names.h"
#include "archive/room.h"
#include "archive/young.h"
#include "base/file.h"
#include "base/folder.h"
#include "base/parse.h"
#include "base/string_list.h"
#include "base/text.h"

#define AVERAGE_PREFIX "RRA:AVERAGE:"

enum { FEWEST_TO_SHARE_A_SYNC = 16, LARGEST_MODEL = 16 << 20 };

static int check_count(const char *text, struct error *error)
{
    unsigned long count;
    const char *fault = rrd_scaled_duration(text, 1, &count);

    return fault ? error_set(error, EINVAL, "\"%s\": %s", text, fault) : 0;
}

int archive_check_rra(const char *rra, struct error *error)
{
    char factor[32], steps[32], rows[32];
    double unknown_share;
    int end = 0;

    /* The forecasting functions have fields of their own, which librrd checks when it uses them. */
    if (fnmatch("RRA:@(HWPREDICT|MHWPREDICT|SEASONAL|DEVSEASONAL|DEVPREDICT|FAILURES):*", rra,
                FNM_EXTMATCH) == 0)
        return 0;
    if (fnmatch("RRA:@(AVERAGE|MIN|MAX|LAST):*", rra, FNM_EXTMATCH) != 0 ||
        sscanf(rra, "RRA:%*[A-Z]:%31[^:]:%31[^:]:%31[^:]%n", factor, steps, rows, &end) != 3 ||
        rra[end])
        return error_set(error, EINVAL, "\"%s\" is not like RRA:AVERAGE:0.5:1:5856", rra);
    if (parse_real(factor, &unknown_share, error) < 0 || check_count(steps, error) < 0 ||
        check_count(rows, error) < 0)
        return error_prefix(error, "in \"%s\": ", rra);
    if (unknown_share < 0 || unknown_share >= 1)
        return error_set(error, EINVAL, "in \"%s\": %s is not from 0 to below 1", rra, factor);
    return 0;
}

static void define_file(struct pack *definitions, const struct archive_settings *settings,
                        const struct samples *samples)
{
    const char *type = samples->kind == SERIES_COUNTER  ? "COUNTER"
                       : samples->kind == SERIES_DERIVE ? "DERIVE"
                                                        : "GAUGE";

    pack_format(definitions, "DS:sum:%s:%u:U:U", type, HEARTBEAT_STEPS * samples->step);
    if (samples->kind == SERIES_SUMMARY)
        pack_format(definitions, "DS:num:GAUGE:%u:U:U", HEARTBEAT_STEPS * samples->step);
    for (size_t i = 0; i < settings->rra_count; i++)
        pack_format(definitions, "%s", settings->rras[i]);

    for (size_t i = 0; settings->keep_maxima && i < settings->rra_count; i++) {
        const char *rra = settings->rras[i];

        if (!starts_with(rra, AVERAGE_PREFIX))
            continue;
        rra += strlen(AVERAGE_PREFIX);
        if (strncmp(rra + strcspn(rra, ":"), ":1:", 3) != 0)
            pack_format(definitions, "RRA:MAX:%s", rra);
    }
}

int archive_settle(struct archive *archive, struct error *error)
{
    int result = *archive->unsettled_folder ? folder_sync(archive->unsettled_folder, error) : 0;

    *archive->unsettled_folder = '\0';
    return result;
}

/* Makes `folder` and the missing ones above it, each with a durable name. */
static int make_folders(const struct archive *archive, char *folder, struct error *error)
{
    char parent[PATH_MAX];

    for (char *end = folder + strlen(archive->settings->root); *end;) {
        end = strchrnul(end + 1, '/');

        char after = *end;
        *end = '\0';
        if (mkdir(folder, 0755 & ~archive->settings->umask) == 0) {
            if (file_path(parent, error, "%s/..", folder) < 0 || folder_sync(parent, error) < 0)
                return -1;
        } else if (errno != EEXIST) {
            return error_system(error, "cannot create the folder %s", folder);
        }
        *end = after;
    }
    return 0;
}

/* Removes our drafts, and librrd's temporary files, whose names begin with a draft's. */
static void remove_drafts(const char *folder)
{
    int saved_errno = errno;
    DIR *entries = opendir(folder);

    for (const struct dirent *entry; entries && (entry = readdir(entries));)
        if (starts_with(entry->d_name, NAMES_DRAFT_PREFIX))
            unlinkat(dirfd(entries), entry->d_name, 0);
    if (entries)
        closedir(entries);
    errno = saved_errno;
}

static bool has_drafts_in(const struct drafts *drafts, const char *folder)
{
    size_t length = strlen(folder);

    STRING_LIST_EACH (path, string_list_of(&drafts->paths))
        if (strncmp(path, folder, length) == 0 && strrchr(path, '/') == path + length)
            return true;
    return false;
}

static int enter_folder(struct archive *archive, char *folder, struct error *error)
{
    if (strcmp(folder, archive->drafts.folder) == 0 || has_drafts_in(&archive->drafts, folder))
        return 0;
    if (make_folders(archive, folder, error) < 0)
        return -1;
    remove_drafts(folder);
    return file_path(archive->drafts.folder, error, "%s", folder);
}

static int create_by_librrd(const struct archive *archive, const char *draft,
                            const struct samples *samples, time_t start)
{
    struct pack definitions = {0};

    define_file(&definitions, archive->settings, samples);

    int count;
    const char **arguments = archive_list_arguments(&definitions, &count);
    int result = arguments
                     ? rrd_create_r2(draft, samples->step, start, 0, NULL, NULL, count, arguments)
                     : -1;

    /* On a full disk librrd sets no message, and errno is left over from its clean-up. */
    if (result < 0 && arguments && !rrd_test_error())
        errno = ENOSPC;
    free(arguments);
    pack_release(&definitions);
    return result;
}

static int copy_model(const struct pack *model, const char *draft, mode_t mode)
{
    int descriptor = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    int result = descriptor < 0 ? -1 : file_write_all(descriptor, model->data, model->size);

    file_close(descriptor);
    return result;
}

/* New files from one poll have the same contents, and copying one costs far less than having librrd
 * create it. */
static int write_draft(struct archive *archive, const char *draft, const struct samples *samples)
{
    struct drafts *drafts = &archive->drafts;
    time_t start = (time_t)samples->items[0].time - samples->step;
    mode_t mode = 0644 & ~archive->settings->umask;
    struct stat status;

    if (drafts->model.size > 0 && drafts->kind == samples->kind && drafts->step == samples->step &&
        drafts->start == start)
        return copy_model(&drafts->model, draft, mode);
    if (create_by_librrd(archive, draft, samples, start) < 0 ||
        (archive->settings->start_small && young_cut(draft, NULL) < 0) || chmod(draft, mode) < 0 ||
        stat(draft, &status) < 0)
        return -1;
    archive->new_file_bytes = status.st_size;
    if (file_read(draft, LARGEST_MODEL, &drafts->model, NULL) < 0)
        pack_reset(&drafts->model);
    drafts->kind = samples->kind;
    drafts->step = samples->step;
    drafts->start = start;
    return 0;
}

int archive_draft_file(struct archive *archive, const char *path, const struct samples *samples,
                       struct error *error)
{
    struct drafts *drafts = &archive->drafts;
    char folder[PATH_MAX], draft[PATH_MAX];

    if (budget_check(&archive->budget, archive->settings->root, archive->new_file_bytes, error) < 0)
        return ARCHIVE_REFUSED;
    if (room_check(path, archive->new_file_bytes, error) < 0)
        return error_prefix(error, "cannot create %s: ", path);
    if (file_path(folder, error, "%.*s", (int)(strrchr(path, '/') - path), path) < 0 ||
        file_path(draft, error, "%s/" NAMES_DRAFT_PREFIX "%zu", folder, drafts->count) < 0 ||
        enter_folder(archive, folder, error) < 0)
        return -1;

    off_t expected_bytes = archive->new_file_bytes;
    rrd_clear_error();
    errno = 0;
    if (write_draft(archive, draft, samples) < 0) {
        if (errno == EACCES)
            rrd_clear_error(); /* its text would be about the draft */
        archive_fail(error, "create", path);
    } else if (archive->new_file_bytes > expected_bytes && room_check(draft, 0, error) < 0) {
        /* Only librrd knows how large a file will be, so the first file of each size is checked
         * only here. */
        error_prefix(error, "cannot create %s: ", path);
    } else {
        string_list_add_all(&drafts->paths, draft, path, NULL);
        drafts->count++;
        budget_charge(&archive->budget, archive->new_file_bytes);
        return 0;
    }
    remove_drafts(folder);
    *drafts->folder = '\0'; /* it may be gone */
    return -1;
}

/* Many drafts share one sync of their file system, whose number `synced` then holds. */
static int sync_draft(const struct archive *archive, const char *draft, dev_t *synced)
{
    int descriptor = open(draft, O_RDONLY | O_CLOEXEC);
    struct stat status;
    int result = descriptor < 0 ? -1 : fstat(descriptor, &status);

    if (result == 0 && archive->drafts.count < FEWEST_TO_SHARE_A_SYNC)
        result = fsync(descriptor);
    else if (result == 0 && status.st_dev != *synced && (result = syncfs(descriptor)) == 0)
        *synced = status.st_dev;
    /* The file is cached in large folios, which every update would dirty whole. */
    if (result == 0 && status.st_size > SMALL_FILE_BYTES)
        posix_fadvise(descriptor, 0, 0, POSIX_FADV_DONTNEED);
    file_close(descriptor);
    return result;
}

static int publish(struct archive *archive, const char *draft, const char *path, dev_t *synced,
                   struct error *error)
{
    char folder[PATH_MAX];

    snprintf(folder, sizeof folder, "%.*s", (int)(strrchr(path, '/') - path), path);
    if (strcmp(folder, archive->unsettled_folder) != 0 && archive_settle(archive, error) < 0)
        return -1;
    /* Unlike rename, link refuses a name that is taken, on every file system. */
    if (sync_draft(archive, draft, synced) < 0 || link(draft, path) < 0)
        return error_system(error, "cannot create %s", path);
    memcpy(archive->unsettled_folder, folder, strlen(folder) + 1);
    return 0;
}

int archive_publish_drafts(struct archive *archive, struct error *error)
{
    struct drafts *drafts = &archive->drafts;
    dev_t synced = 0;
    int result = drafts->paths.failed ? error_no_memory(error) : 0;

    STRING_LIST_EACH_PAIR (draft, path, string_list_of(&drafts->paths)) {
        if (publish(archive, draft, path, &synced, error) < 0) {
            budget_charge(&archive->budget, -archive->new_file_bytes);
            result = -1;
        }
        unlink(draft);
    }
    pack_release(&drafts->paths);
    pack_release(&drafts->model);
    drafts->count = 0;
    *drafts->folder = '\0';
    return result;
}
