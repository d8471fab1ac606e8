/* Slurm's commands, which `vagus` is when it is called by their names. */
#pragma once

#include <getopt.h>

#include "base/string_list.h"

struct slurm_command {
    const char *name;
    const char *usage;
    int (*run)(int argc, char **argv);
};

extern const struct slurm_command slurm_sacct, slurm_sbatch, slurm_scancel, slurm_sinfo,
    slurm_squeue, slurm_srun;

/* NULL if it is none of them. */
const struct slurm_command *slurm_find_command(const char *name);

/* getopt_long that knows --help, --version and --clusters. For the first two, and for an option
 * that it does not know, it prints what is due and exits. A command numbers its own options from
 * 512. */
enum { SLURM_HELP = 448 };
/* clang-format off */
#define SLURM_COMMON_OPTIONS                      \
    {"help", no_argument, NULL, SLURM_HELP},      \
    {"version", no_argument, NULL, 'V'},          \
    {"clusters", required_argument, NULL, 'M'},   \
    {0}
/* clang-format on */
int slurm_next_option(const struct slurm_command *command, int argc, char **argv,
                      const char *letters, const struct option *options);

/* These return the exit status. */
int slurm_print_help(const struct slurm_command *command);
int slurm_print_version(void);
int slurm_fail(const char *format, ...) PRINTF_LIKE(1);

/* Returns in a child, each of whose lines gets "0: " before it. The parent exits as the child does.
 */
int slurm_label_output(void);

/* Adds the items, which have commas between, to a string_list. */
void slurm_add_items(struct pack *list, const char *items);
