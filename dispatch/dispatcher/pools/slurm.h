/* What a pool says to Slurm. A call is put together on the loop, and then holds all that it needs,
 * so it can run on another thread. */
#pragma once

#include "base/subprocess.h"
#include "dispatcher/state/node_pool.h"

enum { SLURM_TEXT_SIZE = 256 };

/* An allocation, as squeue shows it. */
struct slurm_job {
    uint64_t id;
    unsigned place;
    enum { SLURM_PENDING, SLURM_RUNNING, SLURM_ENDED } stage;
    char text[SLURM_TEXT_SIZE]; /* its state and the reason, and how its log ends */
};

struct slurm_call {
    enum slurm_verb { SLURM_SUBMIT, SLURM_LIST, SLURM_CANCEL } verb;
    Pb__NodePool *pool; /* a copy */
    unsigned place;
    struct pack words, script;
    ARRAY(uint64_t) unexplained; /* for a list: jobs whose log is wanted if they have ended */

    /* Once it has run. */
    bool failed;
    struct error error;
    uint64_t id; /* of what it has submitted */
    ARRAY(struct slurm_job) jobs;
};

/* These return NULL for lack of memory. `heads` is where the nodes are to join. */
struct slurm_call *slurm_submit(const struct node_pool *pool, unsigned place, const char *heads,
                                const struct key *cluster_key);
struct slurm_call *slurm_list(const struct node_pool *pool);
struct slurm_call *slurm_cancel(const struct node_pool *pool, uint64_t id);

/* Blocks. */
void slurm_run(struct slurm_call *call);
void slurm_destroy(struct slurm_call *call);
