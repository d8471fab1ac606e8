#include "archive/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"

int lock_folder(const char *path, struct error *error)
{
    if (access(path, R_OK | W_OK | X_OK) < 0 && errno == EACCES)
        return error_set(error, EACCES,
                         "user %u may not write to the folder %s; change its owner, or "
                         "setuid_username",
                         geteuid(), path);

    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0 && flock(descriptor, LOCK_EX | LOCK_NB) == 0)
        return descriptor;
    file_close(descriptor);
    if (errno == EWOULDBLOCK)
        return error_set(error, EBUSY, "the folder %s is in use by another gmetad", path);
    return error_system(error, "cannot lock the folder %s", path);
}
