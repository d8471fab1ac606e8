/* vagus slurm-bin: where Slurm's commands are. */
#include <stdio.h>

#include "base/folder.h"
#include "command/command.h"

extern const struct command command_slurm_bin;

static int run(int argc, char **argv)
{
    char prefix[PATH_MAX];
    struct error error;

    command_next_option(&command_slurm_bin, argc, argv, "", (const struct option[]){{0}});
    if (optind < argc)
        return command_misused(&command_slurm_bin, "unexpected argument \"%s\"", argv[optind]);
    if (folder_of_installation(prefix, &error) < 0)
        return command_failed(&error);
    printf("%s/libexec/vagus/slurm\n", prefix);
    return EXIT_DONE;
}

const struct command command_slurm_bin = {
    .name = "slurm-bin",
    .topic = TOPIC_RUNNING,
    .summary = "print the folder with sbatch, squeue and their kin",
    .help = "Usage: vagus slurm-bin\n"
            "Prints a folder with sbatch, srun, squeue, sacct, scancel and sinfo, for tools that "
            "speak\n"
            "to Slurm. They act on this cluster, and only once you put them on PATH:\n"
            "\n"
            "  PATH=$(vagus slurm-bin):$PATH\n",
    .run = run,
};
