#include "gang/mpi.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"

/* ldd also lists what the program's libraries need, and the program may be anywhere on PATH. */
static const char LIST_LIBRARIES[] = "cd \"$2\"; ldd \"$(command -v -- \"$1\")\"";
static const char NAME_LAUNCHER[] = "readlink -f \"$(command -v mpiexec)\"";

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
static const char *mpi_in(const char *line)
{
    if (strstr(line, "libmpich") || strstr(line, "libmpi.so.12") || strstr(line, "mpiexec.hydra"))
        return "mpich";
    if (strstr(line, "libmpi.so") || strstr(line, "libmpi_") || strstr(line, "/orterun") ||
        strstr(line, "/prte"))
        return "openmpi";
    return NULL;
}

/* The MPI that some line of the shell code's output points to. */
static const char *mpi_in_output(const char *code, const char *program, const char *folder)
{
    const char *const argv[] = {"sh", "-c", code, "sh", program, folder, NULL};
    posix_spawn_file_actions_t actions;
    const char *mpi = NULL;
    char line[2 * PATH_MAX];
    int ends[2];
    pid_t shell;

    if (pipe2(ends, O_CLOEXEC) < 0)
        return NULL;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);

    bool started =
        posix_spawn(&shell, "/bin/sh", &actions, NULL, (char *const *)argv, environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);

    FILE *output = fdopen(ends[0], "r");
    while (output && fgets(line, sizeof line, output))
        mpi = mpi ? mpi : mpi_in(line);
    if (output)
        fclose(output);
    if (started)
        waitpid(shell, NULL, 0);
    return mpi;
}

const char *mpi_linked_to(const char *program, const char *folder)
{
    return mpi_in_output(LIST_LIBRARIES, program, folder);
}

const char *mpi_detect(const char *program, const char *folder, struct error *error)
{
    const char *mpi = mpi_linked_to(program, folder);

    if (mpi)
        return mpi;
    mpi = mpi_in_output(NAME_LAUNCHER, "", "");
    if (mpi)
        log_info("%s loads no MPI library itself, so this takes %s, as mpiexec does; --mpi chooses",
                 program, mpi);
    else
        error_set(error, ENOENT, "cannot tell which MPI %s uses; give --mpi openmpi or --mpi mpich",
                  program);
    return mpi;
}
