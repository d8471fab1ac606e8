#include <sys/param.h>

#include "batch/slurm.h"
#include "slurm/rows.h"
#include "slurm/slurm.h"
#include "submit/submit.h"

static void note_exit_code(const struct slurm_row *row, void *context)
{
    int *highest = context;

    *highest = MAX(*highest, row->exit_code);
}

/* For --wait, after a job that has not succeeded. */
static int exit_code_of(uint64_t job)
{
    struct selection selection = {0};
    int highest = EXIT_FAILURE;

    if (array_push(&selection.jobs, (struct target){.job = job}) == 0)
        rows_visit(&(struct ask){0}, &selection, note_exit_code, &highest);
    selection_release(&selection);
    return highest;
}

static int run(int argc, char **argv)
{
    struct batch batch = {0};
    struct error error;
    uint64_t awaited;
    int first = slurm_read_command_line(&batch, ONLY_SBATCH, argc, argv, &error);

    if (first < 0 || slurm_given(&batch, HELP) || slurm_given(&batch, VERSION)) {
        int status = first < 0                   ? slurm_fail("%s; see `sbatch --help`", error.text)
                     : slurm_given(&batch, HELP) ? slurm_print_help(&slurm_sbatch)
                                                 : slurm_print_version();

        batch_release(&batch);
        return status;
    }
    if (follow_exit(submit_as_sbatch(batch, argv + first, argc - first, &awaited)) == EXIT_DONE)
        return EXIT_SUCCESS;
    return awaited ? exit_code_of(awaited) : EXIT_FAILURE;
}

const struct slurm_command slurm_sbatch = {
    "sbatch",
    "Usage: sbatch [OPTION...] [SCRIPT [ARGUMENT...] | --wrap COMMAND]\n"
    "  --array --begin --chdir --comment --constraint --cpus-per-task --dependency --error "
    "--exclude\n"
    "  --exclusive --export --gpus --gpus-per-node --gpus-per-task --gres --hold --job-name\n"
    "  --mail-type --mail-user --mem --mem-per-cpu --nice --no-requeue --nodelist --nodes "
    "--ntasks\n"
    "  --ntasks-per-gpu --ntasks-per-node --open-mode --output --parsable --partition --quiet\n"
    "  --requeue --signal --time --wait\n"
    "Taken, with no effect: --account --clusters --qos --reservation --wckey\n",
    run};
