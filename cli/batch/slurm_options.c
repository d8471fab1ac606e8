#include <errno.h>
#include <string.h>

#include "batch/slurm.h"

enum { FIRST_LONG = 256 };

const struct directive_option SLURM_OPTIONS[OPTION_COUNT] = {
    [NAME] = {"job-name", 'J', true, .ours = "--name"},
    [ARRAY_RANGES] = {"array", 'a', true, "--array", ONLY_SBATCH},
    [FOLDER] = {"chdir", 'D', true, .ours = "--workdir"},
    [OLD_FOLDER] = {"workdir", 0, true, .ours = "--workdir"},
    [NODE_LIST] = {"nodelist", 'w', true, .ours = "--nodes"},
    [EXCLUDE] = {"exclude", 'x', true, .ours = "--exclude"},
    [EXPORT] = {"export", 0, true, .ours = "--export"},
    [EXCLUSIVE] = {"exclusive", 0, false, .ours = "--exclusive"},
    [HOLD] = {"hold", 'H', false, "--hold", ONLY_SBATCH},
    [NO_REQUEUE] = {"no-requeue", 0, false, "--no-rerun", ONLY_SBATCH},
    [WAIT] = {"wait", 'W', false, "--wait", ONLY_SBATCH},
    [REQUEUE] = {"requeue", 0, false, NULL, ONLY_SBATCH},
    [PARSABLE] = {"parsable", 0, false, NULL, ONLY_SBATCH},
    [TASKS] = {"ntasks", 'n', true, .ours = NULL},
    [NODES] = {"nodes", 'N', true, .ours = NULL},
    [TASKS_PER_NODE] = {"ntasks-per-node", 0, true, .ours = NULL},
    [OLD_TASKS_PER_NODE] = {"tasks-per-node", 0, true, .ours = NULL},
    [CPUS_PER_TASK] = {"cpus-per-task", 'c', true, .ours = NULL},
    [MEMORY] = {"mem", 0, true, .ours = NULL},
    [MEMORY_PER_CPU] = {"mem-per-cpu", 0, true, .ours = NULL},
    [GRES] = {"gres", 0, true, .ours = NULL},
    [GPUS] = {"gpus", 'G', true, .ours = NULL},
    [GPUS_PER_NODE] = {"gpus-per-node", 0, true, .ours = NULL},
    [GPUS_PER_TASK] = {"gpus-per-task", 0, true, .ours = NULL},
    [TIME] = {"time", 't', true, .ours = NULL},
    [BEGIN] = {"begin", 'b', true, .ours = "--begin"},
    [OUTPUT] = {"output", 'o', true, .ours = NULL},
    [ERRORS] = {"error", 'e', true, .ours = NULL},
    [OPEN_MODE] = {"open-mode", 0, true, .ours = NULL},
    [DEPENDENCY] = {"dependency", 'd', true, .ours = NULL},
    [PARTITION] = {"partition", 'p', true, .ours = NULL},
    [CONSTRAINT] = {"constraint", 'C', true, .ours = NULL},
    [SIGNAL] = {"signal", 0, true, .ours = NULL},
    [MAIL_USER] = {"mail-user", 0, true, NULL, ONLY_SBATCH},
    [MAIL_TYPE] = {"mail-type", 0, true, NULL, ONLY_SBATCH},
    [NICE] = {"nice", 0, false, .ours = NULL},
    [TASKS_PER_GPU] = {"ntasks-per-gpu", 0, true, .ours = NULL},
    [COMMENT] = {"comment", 0, true, .ours = NULL},
    [WCKEY] = {"wckey", 0, true, .ours = NULL},
    [ACCOUNT] = {"account", 'A', true, .ours = NULL},
    [QOS] = {"qos", 'q', true, .ours = NULL},
    [RESERVATION] = {"reservation", 0, true, .ours = NULL},
    [CLUSTERS] = {"clusters", 'M', true, .ours = NULL},
    [QUIET] = {"quiet", 'Q', false, .ours = NULL},
    [WRAP] = {"wrap", 0, true, NULL, ONLY_SBATCH | NOT_IN_SCRIPTS},
    [LABEL] = {"label", 'l', false, NULL, ONLY_SRUN | NOT_IN_SCRIPTS},
    [UNBUFFERED] = {"unbuffered", 'u', false, NULL, ONLY_SRUN | NOT_IN_SCRIPTS},
    [CPU_BIND] = {"cpu-bind", 0, true, NULL, ONLY_SRUN | NOT_IN_SCRIPTS},
    [OVERLAP] = {"overlap", 0, false, NULL, ONLY_SRUN | NOT_IN_SCRIPTS},
    [EXACT] = {"exact", 0, false, NULL, ONLY_SRUN | NOT_IN_SCRIPTS},
    [PTY] = {"pty", 0, false, NULL, ONLY_SRUN | NOT_IN_SCRIPTS},
    [MPI] = {"mpi", 0, true, NULL, ONLY_SRUN | NOT_IN_SCRIPTS},
    [JOB_ID] = {"jobid", 0, true, NULL, ONLY_SRUN | NOT_IN_SCRIPTS},
    [HELP] = {"help", 'h', false, NULL, NOT_IN_SCRIPTS},
    [VERSION] = {"version", 'V', false, NULL, NOT_IN_SCRIPTS},
};

static bool belongs(const struct directive_option *option, unsigned command)
{
    return !(option->limits & (ONLY_SBATCH | ONLY_SRUN) & ~command);
}

static void list_for_getopt(unsigned command, struct option *longs, char *letters)
{
    letters = stpcpy(letters, "+:");
    for (int i = 0; i < OPTION_COUNT; i++) {
        const struct directive_option *option = &SLURM_OPTIONS[i];
        int has_arg = option->has_value ? required_argument
                      : i == NICE       ? optional_argument
                                        : no_argument;

        if (!belongs(option, command))
            continue;
        *longs++ = (struct option){option->name, has_arg, NULL, FIRST_LONG + i};
        if (option->letter)
            letters =
                stpcpy(letters, (char[]){option->letter, option->has_value ? ':' : '\0', '\0'});
    }
}

static int index_of(int found)
{
    int index = found >= FIRST_LONG ? found - FIRST_LONG : 0;

    while (found < FIRST_LONG && SLURM_OPTIONS[index].letter != found)
        index++;
    return index;
}

int slurm_read_command_line(struct batch *batch, unsigned command, int argc, char **argv,
                            struct error *error)
{
    struct option longs[OPTION_COUNT + 1] = {0};
    char letters[2 * OPTION_COUNT + 3];

    list_for_getopt(command, longs, letters);
    batch->dialect = &SLURM_DIALECT;
    for (int found; (found = getopt_long(argc, argv, letters, longs, NULL)) >= 0;) {
        if (found == '?' || found == ':')
            return command_explain_bad_option(found, argv, error);

        struct directive directive = {index_of(found), optarg ? optarg : "", .line = 0};
        if (SLURM_OPTIONS[directive.option].has_value && !directive.value[0])
            return error_set(error, EINVAL, "--%s needs a value",
                             SLURM_OPTIONS[directive.option].name);
        if (array_push(&batch->overrides, directive) < 0)
            return error_no_memory(error);
    }
    return optind;
}

const char *slurm_given(const struct batch *batch, enum slurm_option option)
{
    const char *value = NULL;

    ARRAY_EACH (directive, &batch->overrides)
        if (directive->option == (int)option)
            value = directive->value;
    return value;
}
