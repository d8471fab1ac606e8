/* Our jobs as Slurm would list them: a row for a job, or for each task of an array, with one for
 * all those of its tasks that have not started. */
#pragma once

#include "base/array.h"
#include "listing/ask.h"

enum slurm_state {
    PENDING,
    RUNNING,
    COMPLETED,
    FAILED,
    CANCELLED,
    TIMEOUT,
    OUT_OF_MEMORY,
    NODE_FAIL,
    SLURM_STATES
};

struct slurm_row {
    const json_t *job; /* the answer to a `tasks` query */
    uint64_t id;
    const char *tasks;    /* "3" or "[2-5,8%2]"; NULL unless it is of an array */
    bool is_chosen_alone; /* the selection need not have all of its array */
    enum slurm_state state;
    int exit_code, signal;
    const char *nodes; /* with commas between, or "" */
    unsigned node_count, cpus;
    double start, seconds, cpu_seconds, peak_memory; /* the first is 0 until it starts */
};

/* Start it zeroed. An empty list chooses all. */
struct selection {
    ARRAY(struct target) jobs;
    struct pack users, names, partitions; /* string_lists */
    unsigned states;                      /* a bit for each */
    bool ended_too;
    double since, until; /* when it was there; 0 for no bound */
    bool splits_arrays;  /* a row for each task that has not started */

    size_t found; /* jobs, whether any of their rows was chosen or not */
};

/* ---- selection.c ---- */

void selection_release(struct selection *selection);

/* "12,13_4,14_[1-3]". Steps, as in "12.0", choose nothing. */
int selection_add_jobs(struct selection *selection, const char *text, struct error *error);

/* "PD,running", or "all". */
int selection_add_states(struct selection *selection, const char *text, struct error *error);

/* Names or numbers. */
void selection_add_users(struct selection *selection, const char *text);

/* ---- rows.c ---- */

typedef void row_visitor(const struct slurm_row *row, void *context);

/* By rising job numbers. Prints any error. */
int rows_visit(struct ask *ask, struct selection *selection, row_visitor *visit, void *context);

/* ---- texts.c ---- */

/* "COMPLETED" and "CD". */
const char *slurm_state_name(enum slurm_state state);
const char *slurm_state_code(enum slurm_state state);

const char *row_partition(const struct slurm_row *row);

/* An object with the texts that squeue's and sacct's fields name. */
json_t *row_texts(const struct slurm_row *row);
