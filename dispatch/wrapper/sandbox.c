/* A task that takes or returns files gets a folder of its own, so that it returns no other task's
 * files. The staged files appear in it as links. Other tasks run among the staged files. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <fts.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/log.h"
#include "wrapper/wrapper.h"

static int staged_path(const struct wrapper *wrapper, const char *name, char path[PATH_MAX])
{
    return file_path(path, NULL, "%s/" WRAPPING_STAGED_FOLDER "%s%s", wrapper->private_folder,
                     name[0] ? "/" : "", name);
}

static bool has_staging_time(const struct wrapper *wrapper, const struct stat *status)
{
    return status->st_mtim.tv_sec == wrapper->staged_at && status->st_mtim.tv_nsec == 0;
}

bool sandbox_was_given(const struct wrapper *wrapper, const char *path, const struct stat *status)
{
    char staged[PATH_MAX];
    struct stat original;

    return fetch_is_unchanged(wrapper, path, status) ||
           (has_staging_time(wrapper, status) && staged_path(wrapper, path, staged) == 0 &&
            stat(staged, &original) == 0 && original.st_ino == status->st_ino);
}

/* ---- Making it ---- */

static bool starts_in(const char *pattern, const char *name, bool is_glob)
{
    char first[PATH_MAX];

    snprintf(first, sizeof first, "%.*s", (int)strcspn(pattern, "/"), pattern);
    return strcmp(first, ".") == 0 ||
           (is_glob ? fnmatch(first, name, 0) : strcmp(first, name)) == 0;
}

static bool is_written_in(const struct wrapper *wrapper, const char *name)
{
    STRING_LIST_EACH (pattern, string_list_of(&wrapper->returns))
        if (starts_in(pattern, name, true))
            return true;
    STRING_LIST_EACH (input, string_list_of(&wrapper->inputs))
        if (starts_in(input, name, false))
            return true;
    for (int stream = 0; stream < 2; stream++)
        if (wrapper->stream_paths[stream] && starts_in(wrapper->stream_paths[stream], name, false))
            return true;
    return false;
}

/* Folders of its own, with links to the files. `skipped` is the length of the staged folder. */
static int mirror(char *original, size_t skipped)
{
    FTS *walk = fts_open((char *[]){original, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    int status = walk ? 0 : -1;

    for (const FTSENT *entry; status == 0 && (entry = fts_read(walk));) {
        if (entry->fts_info == FTS_D)
            status = mkdir(entry->fts_path + skipped, 0700);
        else if (entry->fts_info == FTS_F)
            status = link(entry->fts_path, entry->fts_path + skipped);
    }

    int cause = errno;
    if (walk)
        fts_close(walk);
    errno = cause;
    return status;
}

static int link_staged(const struct wrapper *wrapper)
{
    char path[PATH_MAX];
    DIR *staged = staged_path(wrapper, "", path) < 0 ? NULL : opendir(path);
    int status = staged ? 0 : -1;

    for (const struct dirent *entry; status == 0 && (entry = readdir(staged));) {
        const char *name = entry->d_name;

        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
            continue;
        if (staged_path(wrapper, name, path) < 0)
            status = -1;
        else if (entry->d_type != DT_DIR || is_written_in(wrapper, name))
            status = mirror(path, strlen(path) - strlen(name));
        else
            status = symlink(path, name);
    }
    if (staged)
        closedir(staged);
    return status;
}

int sandbox_enter(struct wrapper *wrapper, struct error *error)
{
    char path[PATH_MAX];

    if (!wrapper->copies || (wrapper->inputs.size + wrapper->returns.size == 0 &&
                             !wrapper->stream_paths[0] && !wrapper->stream_paths[1]))
        return 0;
    if (file_path(path, error, "%s/task-XXXXXX", wrapper->private_folder) < 0)
        return -1;
    if (!mkdtemp(path))
        return error_system(error, "cannot create a folder in %s", wrapper->private_folder);
    memcpy(wrapper->sandbox, path, sizeof path);
    if (chdir(path) < 0 || setenv("PWD", path, true) < 0 || link_staged(wrapper) < 0)
        return error_system(error, "cannot set up %s", path);

    /* The command expects the folders that it has at home. */
    STRING_LIST_EACH (pattern, string_list_of(&wrapper->returns)) {
        snprintf(path, sizeof path, "%.*s", (int)strcspn(pattern, "*?[\\"), pattern);
        if (folder_create_above(path, 0700, error) < 0)
            return -1;
    }
    return 0;
}

/* ---- Leaving it ---- */

struct losses {
    unsigned long count;
    char first[PATH_MAX];
};

static void count_losses(const struct wrapper *wrapper, const char *top, struct losses *losses)
{
    FTS *walk = fts_open((char *[]){(char *)top, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);

    for (FTSENT *entry; walk && (entry = fts_read(walk));) {
        const char *name = entry->fts_path + strlen(top) + (entry->fts_level > 0);

        /* Nothing was added to such a folder, and it has none below it. */
        if (entry->fts_info == FTS_D && entry->fts_statp->st_nlink == 2 &&
            has_staging_time(wrapper, entry->fts_statp))
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_F && !sandbox_was_given(wrapper, name, entry->fts_statp) &&
                 losses->count++ == 0)
            snprintf(losses->first, sizeof losses->first, "%s", name);
    }
    if (walk)
        fts_close(walk);
}

/* Once for each job and node. */
static void warn_of_losses(const struct wrapper *wrapper)
{
    struct losses losses = {0};
    char told[PATH_MAX], staged[PATH_MAX], others[48] = "";

    if (file_path(told, NULL, "%s/warned", wrapper->private_folder) < 0 ||
        access(told, F_OK) == 0 || staged_path(wrapper, "", staged) < 0)
        return;
    STRING_LIST_EACH (path, string_list_of(&wrapper->returned))
        unlink(path);
    if (wrapper->sandbox[0])
        count_losses(wrapper, wrapper->sandbox, &losses);
    count_losses(wrapper, staged, &losses);
    if (losses.count == 0 || mkdir(told, 0700) < 0)
        return;
    if (losses.count > 1)
        snprintf(others, sizeof others, " and %lu more", losses.count - 1);
    log_warning("%s lacks the job's folder, so the files that tasks make there are discarded: "
                "%s%s; --return brings files back",
                getenv("VAGUS_NODE"), losses.first, others);
}

void sandbox_leave(const struct wrapper *wrapper)
{
    if (wrapper->copies)
        warn_of_losses(wrapper);
    if (wrapper->sandbox[0])
        folder_remove(wrapper->sandbox, NULL);
}
