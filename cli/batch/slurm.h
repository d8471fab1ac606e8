/* The options of sbatch and srun, for #SBATCH lines and for the commands in slurm/. */
#pragma once

#include "batch/dialect.h"

/* Every node is in it. */
#define SLURM_WHOLE_PARTITION "all"

enum slurm_option {
    NAME,
    ARRAY_RANGES,
    FOLDER,
    OLD_FOLDER,
    NODE_LIST,
    EXCLUDE,
    EXPORT,
    EXCLUSIVE,
    HOLD,
    NO_REQUEUE,
    WAIT,
    REQUEUE,
    PARSABLE,
    TASKS,
    NODES,
    TASKS_PER_NODE,
    OLD_TASKS_PER_NODE,
    CPUS_PER_TASK,
    MEMORY,
    MEMORY_PER_CPU,
    GRES,
    GPUS,
    GPUS_PER_NODE,
    GPUS_PER_TASK,
    TIME,
    BEGIN,
    OUTPUT,
    ERRORS,
    OPEN_MODE,
    DEPENDENCY,
    PARTITION,
    CONSTRAINT,
    SIGNAL,
    MAIL_USER,
    MAIL_TYPE,
    NICE,
    TASKS_PER_GPU,
    COMMENT,
    WCKEY,
    ACCOUNT,
    QOS,
    RESERVATION,
    CLUSTERS,
    QUIET,
    WRAP,
    LABEL,
    UNBUFFERED,
    CPU_BIND,
    OVERLAP,
    EXACT,
    PTY,
    MPI,
    JOB_ID,
    HELP,
    VERSION,
    OPTION_COUNT
};

extern const struct directive_option SLURM_OPTIONS[OPTION_COUNT];

/* Reads the command line of sbatch (ONLY_SBATCH) or srun (ONLY_SRUN) into the batch's `overrides`,
 * and refuses any other option by name. Returns the index of the first word that is no option. */
int slurm_read_command_line(struct batch *batch, unsigned command, int argc, char **argv,
                            struct error *error);

/* NULL if the command line does not have it, and "" for one that takes no value. */
const char *slurm_given(const struct batch *batch, enum slurm_option option);
