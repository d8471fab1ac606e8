#include "gang/mpi.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/subprocess.h"

/* ldd also lists what the program's libraries need, and the program may be anywhere on PATH. */
static const char LIST_LIBRARIES[] = "cd \"$2\"; ldd \"$(command -v -- \"$1\")\"";

/* How far below its prefix a library may be, as in /usr/lib/x86_64-linux-gnu/openmpi/lib. */
enum { DEEPEST_LIBRARY = 4 };

const char *mpi_parse(const char *name, struct error *error)
{
    if (strcasecmp(name, "openmpi") == 0 || strcasecmp(name, "open-mpi") == 0)
        return "openmpi";
    if (strcasecmp(name, "mpich") == 0)
        return "mpich";
    error_set(error, EINVAL, "--mpi: \"%s\" is not openmpi or mpich", name);
    return NULL;
}

/* MPICH's ABI is libmpi.so.12 where it is not libmpich. */
static const char *mpi_of_library(const char *line)
{
    if (strstr(line, "libmpich") || strstr(line, "libmpi.so.12"))
        return "mpich";
    return strstr(line, "libmpi.so") ? "openmpi" : NULL;
}

/* Returns its MPI, or NULL. The path stays "" for a library that the loader does not find. */
static const char *find_library(const char *program, const char *folder, char path[PATH_MAX])
{
    struct pack words = {0};
    const char *name = NULL;

    string_list_add_all(&words, "/bin/sh", "-c", LIST_LIBRARIES, "sh", program, folder, NULL);

    struct subprocess ldd = {.words = string_list_of(&words)};
    char *rest = subprocess_run(&ldd, NULL) == 0 ? (char *)ldd.output.data : NULL, *line;
    path[0] = '\0';
    while (!name && (line = strsep(&rest, "\n"))) {
        char *place = strchr(line, '/'), *address = strstr(line, " (0x");

        name = mpi_of_library(line);
        if (address)
            *address = '\0';
        if (name && place && !realpath(place, path))
            path[0] = '\0';
    }
    subprocess_release(&ldd);
    pack_release(&words);
    return name;
}

bool mpi_is_linked_to(const char *program, const char *folder)
{
    char path[PATH_MAX];

    return find_library(program, folder, path);
}

static void cut_last_name(char *path)
{
    char *slash = strrchr(path, '/');

    *(slash ? slash : path) = '\0';
}

static bool has_program(const char *folder, const char *name, char path[PATH_MAX])
{
    return file_path(path, NULL, "%s/%s", folder, name) == 0 && access(path, X_OK) == 0;
}

static bool is_beside(const char *program, const char *other)
{
    char folder[PATH_MAX], path[PATH_MAX];

    if (!realpath(program, folder))
        return false;
    cut_last_name(folder);
    return has_program(folder, other, path);
}

/* Debian has both MPIs side by side, under longer names. Elsewhere either may be `mpirun`. */
static bool take_launcher_in(const char *folder, struct mpi *mpi)
{
    char path[PATH_MAX];
    bool found = strcmp(mpi->name, "mpich") == 0
                     ? has_program(folder, "mpiexec.hydra", path)
                     : has_program(folder, "mpirun.openmpi", path) ||
                           (has_program(folder, "mpirun", path) && is_beside(path, "ompi_info"));

    if (found)
        memcpy(mpi->launcher, path, sizeof path);
    return found;
}

static bool take_mpi_of_mpiexec_in(const char *folder, struct mpi *mpi)
{
    char path[PATH_MAX], target[PATH_MAX];

    if (!has_program(folder, "mpiexec", path) || !realpath(path, target))
        return false;
    if (!strstr(basename(target), "hydra") && is_beside(target, "ompi_info"))
        mpi->name = "openmpi";
    else if (is_beside(target, "mpiexec.hydra"))
        mpi->name = "mpich";
    return true;
}

static void search_path(bool (*take)(const char *folder, struct mpi *mpi), struct mpi *mpi)
{
    char folder[PATH_MAX];
    size_t length;

    for (const char *rest = getenv("PATH"); rest && *(rest += strspn(rest, ":")); rest += length) {
        length = strcspn(rest, ":");
        if (file_path(folder, NULL, "%.*s", (int)length, rest) == 0 && take(folder, mpi))
            return;
    }
}

static void search_above(char *library, struct mpi *mpi)
{
    char folder[PATH_MAX];

    cut_last_name(library);
    for (int depth = 0; depth < DEEPEST_LIBRARY && library[0]; depth++) {
        cut_last_name(library);
        if (file_path(folder, NULL, "%s/bin", library) == 0 && take_launcher_in(folder, mpi))
            return;
    }
}

int mpi_complete(struct mpi *mpi, const char *program, const char *folder, struct error *error)
{
    char library[PATH_MAX];
    const char *linked = find_library(program, folder, library);

    if (!mpi->name && !(mpi->name = linked)) {
        search_path(take_mpi_of_mpiexec_in, mpi);
        if (!mpi->name)
            return error_set(error, ENOENT,
                             "cannot tell which MPI %s uses; give --mpi openmpi or --mpi mpich",
                             program);
        log_info("%s loads no MPI library itself, so this takes %s, as mpiexec does; --mpi chooses",
                 program, mpi->name);
    }
    if (!mpi->launcher[0] && linked && strcmp(linked, mpi->name) == 0)
        search_above(library, mpi);
    if (!mpi->launcher[0])
        search_path(take_launcher_in, mpi);
    if (is_beside(mpi->launcher, "impi_info") && strcmp(mpi->name, "mpich") == 0)
        return error_set(
            error, ENOTSUP,
            "Intel MPI is not supported: its launcher, %s, lacks MPICH's -pmi-port. Its "
            "programs can load MPICH's library instead, through LD_LIBRARY_PATH",
            mpi->launcher);
    return 0;
}
