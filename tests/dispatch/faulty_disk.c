/* Preloaded into the dispatcher, makes its disk misbehave while a file is in $DISK_FAULTS:
 *
 *     fail-journal     Every sync in the journal's folder fails.
 *     fail-sync.JOB    The next sync of that spool fails, and the file is removed.
 *     hang-read.JOB    Reads of that spool wait, and make the file "hung".
 *     hang-write.JOB   Likewise.
 *
 * After a failed sync Linux marks the pages as clean: the next sync succeeds without them, and they
 * are gone once they leave the cache. Here they are gone at once. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_UNSYNCED = 1 << 16, POLL_MICROSECONDS = 10000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct write {
    unsigned long job;
    off_t offset, size;
} unsynced[MOST_UNSYNCED];
static size_t unsynced_count;

/* Returns what follows `folder` in the file's path, or NULL. */
static const char *name_in(const char *folder, int file, char path[PATH_MAX])
{
    char link[32];

    snprintf(link, sizeof link, "/proc/self/fd/%d", file);

    const char *found = realpath(link, path) ? strstr(path, folder) : NULL;
    return found ? found + strlen(folder) : NULL;
}

/* 0 for a file that is no spool. */
static unsigned long job_of(int file)
{
    char path[PATH_MAX];
    const char *name = name_in("/spool/", file, path);

    return name ? strtoul(name, NULL, 10) : 0;
}

static const char *fault_path(const char *fault, unsigned long job, char path[PATH_MAX])
{
    const char *folder = getenv("DISK_FAULTS");

    if (!folder)
        abort();
    if (job)
        snprintf(path, PATH_MAX, "%s/%s.%lu", folder, fault, job);
    else
        snprintf(path, PATH_MAX, "%s/%s", folder, fault);
    return path;
}

static void hang(const char *fault, unsigned long job)
{
    char path[PATH_MAX];

    while (access(fault_path(fault, job, path), F_OK) == 0) {
        close(open(fault_path("hung", 0, path), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
        usleep(POLL_MICROSECONDS);
    }
}

ssize_t pread(int fd, void *buf, size_t nbytes, off_t offset)
{
    unsigned long job = job_of(fd);

    if (job)
        hang("hang-read", job);
    return syscall(SYS_pread64, fd, buf, nbytes, offset);
}

ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
    unsigned long job = job_of(fd);

    if (!job)
        return syscall(SYS_pwrite64, fd, buf, n, offset);
    hang("hang-write", job);
    pthread_mutex_lock(&mutex);

    ssize_t written = syscall(SYS_pwrite64, fd, buf, n, offset);
    if (unsynced_count == MOST_UNSYNCED)
        abort();
    if (written > 0)
        unsynced[unsynced_count++] = (struct write){job, offset, written};
    pthread_mutex_unlock(&mutex);
    return written;
}

static void undo(int file, const struct write *write)
{
    char path[PATH_MAX];

    name_in("/spool/", file, path);

    int writable = open(path, O_WRONLY | O_CLOEXEC);
    void *zeros = calloc(1, write->size);
    if (!zeros || syscall(SYS_pwrite64, writable, zeros, write->size, write->offset) < 0)
        abort();
    free(zeros);
    close(writable);
}

static bool sync_spool(int file, unsigned long job)
{
    char path[PATH_MAX];
    size_t kept = 0;

    pthread_mutex_lock(&mutex);

    bool failing = unlink(fault_path("fail-sync", job, path)) == 0;
    for (size_t i = 0; i < unsynced_count; i++) {
        if (unsynced[i].job != job)
            unsynced[kept++] = unsynced[i];
        else if (failing)
            undo(file, &unsynced[i]);
    }
    unsynced_count = kept;
    pthread_mutex_unlock(&mutex);
    return !failing;
}

int fsync(int fd)
{
    char path[PATH_MAX];
    unsigned long job = job_of(fd);
    bool journal_fails =
        name_in("/jobs/", fd, path) && access(fault_path("fail-journal", 0, path), F_OK) == 0;

    if (journal_fails || (job && !sync_spool(fd, job))) {
        errno = EIO;
        return -1;
    }
    return 0;
}

int fdatasync(int fildes)
{
    return fsync(fildes);
}
