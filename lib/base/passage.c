#include "base/passage.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utlist.h>

#include "base/file.h"
#include "base/log.h"

struct passage {
    struct passage *next;
    int descriptor;
    char folder[];
};

static struct passage *passages;

static bool is_below_closed_folder(const char *path)
{
    char above[PATH_MAX];
    struct stat status;

    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        if (file_path(above, NULL, "%.*s/", (int)(slash - path), path) == 0 &&
            stat(above, &status) == 0 && !(status.st_mode & S_IXOTH))
            return true;
    return false;
}

void passage_keep(const char *folder)
{
    char real[PATH_MAX];

    if (*folder != '/' || !realpath(folder, real) ||
        !(is_below_closed_folder(folder) || is_below_closed_folder(real)))
        return;

    struct passage *passage = malloc(sizeof *passage + strlen(folder) + 1);
    if (!passage || (passage->descriptor = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC)) < 0) {
        log_warning("cannot hold the folder %s open: %m", folder);
        free(passage);
        return;
    }
    memcpy(passage->folder, folder, strlen(folder) + 1);
    LL_PREPEND(passages, passage);
    log_debug("%s is /proc/%d/fd/%d from now on", folder, getpid(), passage->descriptor);
}

void passage_keep_parent(const char *file)
{
    const char *slash = strrchr(file, '/');
    char folder[PATH_MAX];

    if (slash && file_path(folder, NULL, "%.*s", (int)(slash - file), file) == 0)
        passage_keep(folder);
}

bool passage_any_kept(void)
{
    return passages != NULL;
}

void passage_route(char path[PATH_MAX])
{
    const struct passage *passage, *nearest = NULL;
    size_t covered = 0;
    char routed[PATH_MAX];

    LL_FOREACH (passages, passage) {
        size_t length = strlen(passage->folder);

        if (length > covered && strncmp(path, passage->folder, length) == 0 &&
            (path[length] == '/' || path[length] == '\0')) {
            nearest = passage;
            covered = length;
        }
    }
    if (nearest && file_path(routed, NULL, "/proc/%d/fd/%d%s", getpid(), nearest->descriptor,
                             path + covered) == 0)
        memcpy(path, routed, strlen(routed) + 1);
}
