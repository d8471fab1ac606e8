#include "collect/kept_files.h"

#include <fcntl.h>
#include <string.h>

#include "base/file.h"

struct kept_file {
    int descriptor;
    char path[];
};

int kept_files_open(kept_files *files, const char *path)
{
    ARRAY_EACH (file, files)
        if (strcmp((*file)->path, path) == 0)
            return (*file)->descriptor;

    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    struct kept_file *file = descriptor < 0 ? NULL : malloc(sizeof *file + strlen(path) + 1);
    if (!file || array_push(files, file) < 0) {
        file_close(descriptor);
        free(file);
        return -1;
    }
    memcpy(file->path, path, strlen(path) + 1);
    return file->descriptor = descriptor;
}

void kept_files_release(kept_files *files)
{
    ARRAY_EACH (file, files) {
        file_close((*file)->descriptor);
        free(*file);
    }
    array_release(files);
}
