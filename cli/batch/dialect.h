/* What slurm.c and pbs.c have in common. */
#pragma once

#include "batch/batch.h"

// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in this order the tables read well
struct directive_option {
    const char *name; /* or NULL */
    char letter;      /* or 0 */
    bool has_value;
    /* Our name for an option that differs only in its name; else NULL. */
    const char *ours;
    unsigned limits;
};

enum directive_limit { NOT_IN_SCRIPTS = 1, ONLY_SBATCH = 2, ONLY_SRUN = 4 };

struct dialect {
    const char *mark;
    const char *system;
    const struct directive_option *options;
    size_t option_count;
    int (*translate)(struct batch *batch, struct error *error);
    void (*apply)(struct batch *batch, struct job_request *request, const struct array *array);
};

extern const struct dialect SLURM_DIALECT, PBS_DIALECT;

/* ---- lines.c ---- */

/* Whether some line of it is meant for that system. */
bool lines_have_mark(const char *script, const struct dialect *dialect);
int lines_read(struct batch *batch, const char *script, struct error *error);

/* ---- batch.c ---- */

/* The last that gives that option, or NULL. */
const struct directive *batch_find(const struct batch *batch, int option);

/* Text that lasts as long as the batch. For lack of memory it is "", and `words` has failed. */
char *batch_format(struct batch *batch, const char *format, ...) PRINTF_LIKE(2);

void batch_warn(const struct batch *batch, unsigned line, const char *format, ...) PRINTF_LIKE(3);

/* Says that the text is not what it should be. */
int batch_refuse(const struct directive *directive, const char *text, const char *wanted,
                 struct error *error);

/* A positive number: `text`, or if that is NULL the whole value. Does nothing for a NULL directive.
 */
int batch_read_count(const struct directive *directive, const char *text, uint32_t *count,
                     struct error *error);

/* KIND:JOB[:JOB...], with commas between. */
int batch_add_dependencies(struct batch *batch, const struct directive *directive, const char *text,
                           struct error *error);

/* The room that a job takes: equal chunks, each on one node. */
struct chunks {
    uint32_t count;
    uint32_t per_node; /* or 0 */
    uint32_t cpus;     /* 0 is one, with OMP_NUM_THREADS unset */
    uint32_t ranks;    /* in each */
    uint32_t gpus;
    uint64_t memory;
};

void batch_add_chunks(struct batch *batch, struct chunks chunks);

static inline uint64_t divide_up(uint64_t amount, uint64_t parts)
{
    return (amount + parts - 1) / parts;
}
