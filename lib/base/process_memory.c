#include "base/process_memory.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"

/* `status` lists the process's groups, of which there may be 65,536. */
enum { LARGEST_FILE = 1 << 20 };

struct layout {
    const char *file, *anonymous, *shared;
};

static int read_kilobytes(const struct pack *content, const char *label, double *bytes)
{
    const char *line = strstr((const char *)content->data, label);

    if (!line) {
        errno = ENODATA;
        return -1;
    }
    *bytes = strtod(line + strlen(label), NULL) * 1024;
    return 0;
}

static int read_memory(const char *proc_root, pid_t process, const struct layout *layout,
                       struct process_memory *memory)
{
    struct pack content = {0};
    char path[PATH_MAX];
    int result = -1;

    if (file_path(path, NULL, "%s/%d/%s", proc_root, process, layout->file) == 0 &&
        file_read(path, LARGEST_FILE, &content, NULL) == 0 &&
        read_kilobytes(&content, layout->anonymous, &memory->anonymous) == 0)
        result = read_kilobytes(&content, layout->shared, &memory->shared);
    pack_release(&content);
    return result;
}

int process_memory_resident(const char *proc_root, pid_t process, struct process_memory *memory)
{
    static const struct layout layout = {"status", "\nRssAnon:", "\nRssShmem:"};

    return read_memory(proc_root, process, &layout, memory);
}

int process_memory_proportional(const char *proc_root, pid_t process, struct process_memory *memory)
{
    static const struct layout layout = {"smaps_rollup", "\nPss_Anon:", "\nPss_Shmem:"};

    return read_memory(proc_root, process, &layout, memory);
}
