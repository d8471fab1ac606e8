#include "base/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/passage.h"

int folder_create(const char *path, mode_t mode, struct error *error)
{
    char partial[PATH_MAX];
    struct stat status;

    if (mkdir(path, mode) == 0 || (stat(path, &status) == 0 && S_ISDIR(status.st_mode)))
        return 0;
    if (file_path(partial, error, "%s/", path) < 0)
        return -1;
    for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(partial, mode) < 0 && errno != EEXIST)
            return error_system(error, "cannot create the folder %s", path);
        *slash = '/';
    }
    /* With its trailing slash, this fails unless the path is a folder. */
    if (stat(partial, &status) < 0)
        return error_system(error, "cannot create the folder %s", path);
    return 0;
}

int folder_create_above(const char *path, mode_t mode, struct error *error)
{
    const char *slash = strrchr(path, '/');
    char above[PATH_MAX];

    if (!slash || slash == path)
        return 0;
    return file_path(above, error, "%.*s", (int)(slash - path), path) < 0
               ? -1
               : folder_create(above, mode, error);
}

int folder_create_temporary(char folder[PATH_MAX], struct error *error)
{
    const char *temporary = getenv("TMPDIR");

    if (!temporary || temporary[0] != '/')
        temporary = P_tmpdir;
    if (file_path(folder, error, "%s/vagus-XXXXXX", temporary) < 0)
        return -1;
    if (!mkdtemp(folder))
        return error_system(error, "cannot create a folder in %s (TMPDIR names another)",
                            temporary);
    return 0;
}

int folder_sync(const char *path, struct error *error)
{
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int result = descriptor < 0 ? -1 : fsync(descriptor);

    file_close(descriptor);
    return result < 0 ? error_system(error, "cannot sync the folder %s", path) : 0;
}

int folder_lock(const char *path, const char *name, struct error *error)
{
    char lock_path[PATH_MAX];
    char holder[16] = "";

    if (file_path(lock_path, error, "%s/%s", path, name) < 0)
        return -1;

    int descriptor = open(lock_path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (descriptor < 0)
        return error_system(error, "cannot write to the folder %s", path);
    if (flock(descriptor, LOCK_EX | LOCK_NB) == 0) {
        /* The number only improves a message, so a full disk must not fail the lock. */
        dprintf(descriptor, "%-10d\n", getpid());
        return descriptor;
    }

    if (errno != EWOULDBLOCK)
        error_system(error, "cannot lock %s", lock_path);
    else if (read(descriptor, holder, sizeof holder - 1) > 0)
        error_set(error, EBUSY, "the folder %s is in use by process %ld", path,
                  strtol(holder, NULL, 10));
    else
        error_set(error, EBUSY, "the folder %s is in use by another process", path);
    file_close(descriptor);
    return -1;
}

static int remove_entry(const char *path, const struct stat *status UNUSED, int kind UNUSED,
                        struct FTW *position UNUSED)
{
    return remove(path);
}

int folder_remove(const char *path, struct error *error)
{
    enum { OPEN_FOLDERS = 16 };

    if (nftw(path, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) < 0 &&
        errno != ENOENT)
        return error_system(error, "cannot remove %s", path);
    return 0;
}

static bool cut_suffix(char *path, const char *suffix)
{
    size_t length = strlen(path);

    if (length < strlen(suffix) || strcmp(path + length - strlen(suffix), suffix) != 0)
        return false;
    path[length - strlen(suffix)] = '\0';
    return true;
}

static void cut_last_name(char *path)
{
    char *slash = strrchr(path, '/');

    if (slash)
        *slash = '\0';
}

int folder_of_installation(char prefix[PATH_MAX], struct error *error)
{
    ssize_t length = readlink("/proc/self/exe", prefix, PATH_MAX - 1);

    if (length < 0)
        return error_system(error, "cannot find this program's own path in /proc");
    prefix[length] = '\0';
    cut_last_name(prefix);
    if (!cut_suffix(prefix, "/libexec/vagus"))
        cut_last_name(prefix);
    passage_route(prefix);
    return 0;
}
