/* The files that list devices. Mount points and the names of interfaces are anybody's choice. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "collect/devices/devices.h"
#include "fuzz/fuzz.h"

static char root[PATH_MAX];

static void remove_root(void)
{
    folder_remove(root, NULL);
}

/* Returns a file that all those names lead to. */
static int make_root(void)
{
    static const char *const names[] = {"diskstats",       "stat",
                                        "net/dev",         "net/rpc/nfs",
                                        "self/mountstats", "fs/lustre/llite/a-1/stats"};
    char path[PATH_MAX], target[PATH_MAX];
    int file = memfd_create("devices", MFD_CLOEXEC);

    if (folder_create_temporary(root, NULL) < 0 || atexit(remove_root) != 0 ||
        file_path(target, NULL, "/proc/self/fd/%d", file) < 0)
        abort();
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (file_path(path, NULL, "%s/%s", root, names[i]) < 0 ||
            folder_create_above(path, 0700, NULL) < 0 || symlink(target, path) < 0)
            abort();
    return file;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct device_kind *const kinds[] = {&BLOCK_DEVICES, &INTERFACES, &CORES,
                                                      &NFS_MOUNTS, &LUSTRE_MOUNTS};
    static int file = -1;
    struct config config = {.roots = {root, root, root}};
    kept_files kept = {0};

    if (file < 0)
        file = make_root();
    if (ftruncate(file, 0) < 0 || file_write_at(file, data, size, 0) < 0)
        abort();
    for (size_t i = 0; i < sizeof kinds / sizeof(void *); i++) {
        struct source *source =
            devices_create(kinds[i], &(struct collect_settings){.config = &config, .kept = &kept});

        ((struct devices *)source)->include = "*";
        source->refresh(source, 1);
        source->destroy(source);
    }
    kept_files_release(&kept);
    return 0;
}
