/* Preloaded into a program, keeps what its syncs make durable below $POWER_FOLDER.
 *
 * $POWER_DISK/INODE is a file's content, or a folder's entries, at its last sync. An entry is
 * "KIND MODE INODE NAME" and a NUL. $POWER_DISK/INODE.pin is a hard link to a file, which keeps its
 * number from being used again. harness/power.py reads these. */
#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static const char *setting(const char *name)
{
    const char *value = getenv(name);

    if (!value)
        abort();
    return value;
}

static void disk_path(char path[PATH_MAX], ino_t inode, const char *suffix)
{
    snprintf(path, PATH_MAX, "%s/%lu%s", setting("POWER_DISK"), (unsigned long)inode, suffix);
}

static void pin(int folder, const char *name, ino_t inode)
{
    char path[PATH_MAX];

    disk_path(path, inode, ".pin");
    (void)!linkat(folder, name, AT_FDCWD, path, 0);
}

static void copy_entries(const char *path, int out)
{
    DIR *folder = opendir(path);
    struct stat status;

    if (!folder)
        return;
    for (struct dirent *entry; (entry = readdir(folder));) {
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0 ||
            fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
            !(S_ISDIR(status.st_mode) || S_ISREG(status.st_mode)))
            continue;
        if (S_ISREG(status.st_mode))
            pin(dirfd(folder), entry->d_name, status.st_ino);
        dprintf(out, "%c %o %lu %s%c", S_ISDIR(status.st_mode) ? 'd' : 'f', status.st_mode & 07777,
                (unsigned long)status.st_ino, entry->d_name, '\0');
    }
    closedir(folder);
}

static void copy_content(const char *path, ino_t inode, int out)
{
    int in = open(path, O_RDONLY | O_CLOEXEC);

    if (in < 0)
        return;
    pin(AT_FDCWD, path, inode);
    while (sendfile(out, in, NULL, INT_MAX) > 0)
        continue;
    close(in);
}

static int record(const char *path, const struct stat *status, int kind, struct FTW *position)
{
    char draft[PATH_MAX], final[PATH_MAX];

    (void)kind, (void)position;
    if (!S_ISDIR(status->st_mode) && !S_ISREG(status->st_mode))
        return 0;
    disk_path(draft, status->st_ino, ".draft");
    disk_path(final, status->st_ino, "");

    int out = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (out < 0)
        abort();
    if (S_ISDIR(status->st_mode))
        copy_entries(path, out);
    else
        copy_content(path, status->st_ino, out);
    close(out);
    /* Replacing by rename would make ext4 write the copy out, which only costs time. */
    if (renameat2(AT_FDCWD, draft, AT_FDCWD, final, RENAME_EXCHANGE) == 0)
        return unlink(draft);
    return rename(draft, final);
}

static bool is_watched(const char *path)
{
    const char *folder = setting("POWER_FOLDER");
    size_t length = strlen(folder);

    return strncmp(path, folder, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

int fsync(int fd)
{
    char link[32], path[PATH_MAX];
    struct stat status;

    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    if (fstat(fd, &status) < 0)
        return -1;
    if (realpath(link, path) && is_watched(path)) {
        pthread_mutex_lock(&mutex);
        record(path, &status, 0, NULL);
        pthread_mutex_unlock(&mutex);
    }
    return 0;
}

int fdatasync(int fildes)
{
    return fsync(fildes);
}

int syncfs(int fd)
{
    enum { OPEN_FOLDERS = 16 };

    (void)fd;
    pthread_mutex_lock(&mutex);
    nftw(setting("POWER_FOLDER"), record, OPEN_FOLDERS, FTW_PHYS | FTW_DEPTH);
    pthread_mutex_unlock(&mutex);
    return 0;
}
