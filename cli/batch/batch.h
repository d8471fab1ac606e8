/* A script that was written for Slurm or PBS. Its #SBATCH or #PBS lines become our own options, and
 * its tasks get the variables that they expect. */
#pragma once

#include "input/input.h"
#include "request/options.h"

#define PARTITION_LABEL "partition"

struct directive {
    int option; /* its index in the dialect's */
    const char *value;
    unsigned line; /* 0 for the command line of sbatch or srun */
};

/* Start it zeroed. */
struct batch {
    const struct dialect *dialect; /* NULL for a script with no such lines */
    const char *script_name;
    struct pack *words; /* our options so far, a string_list */
    struct arena texts;

    /* The lines' options, in their order. */
    ARRAY(struct directive) directives, overrides; /* the second from that command line */
    bool has_header; /* some such line comes before the first command */

    /* Settings that our options cannot express, or that also depend on the command line. */
    const char *partitions; /* with commas between; or NULL */
    const char *output, *errors, *threads;
    bool appends;
    bool counts_tasks; /* the script says how many */
    uint32_t step_cpus;
    enum warning_reach warning_reach;

    const char *submit_folder;
    char submit_host[HOST_NAME_MAX + 1];
};

void batch_release(struct batch *batch);

/* Adds options to a string_list, and warns of what it leaves out. A dialect that is already set is
 * kept. */
int batch_read(struct batch *batch, const char *script, const char *name, struct pack *words,
               struct error *error);

/* The prefix of the script's directives, such as #SBATCH; or else #VAGUS. */
const char *batch_mark(const struct batch *batch);

/* The value of --require for its partitions, or NULL for none. */
const char *batch_partition_condition(struct batch *batch, const json_t *nodes);

/* Call it once all options are read, and before request_finish. `nodes` is the cluster's listing,
 * and is needed only if there are `partitions`. */
int batch_apply(struct batch *batch, struct job_request *request, const struct input *input,
                const json_t *nodes, struct error *error);
