/* Reads what squeue and sacct print. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* Each field ends with a mark that the caller chooses, since a job's name may hold any text. */
#define SQUEUE_FIELDS                                                                             \
    "JobID,ArrayJobID,UserName,Partition,State,Reason,SubmitTime,StartTime,EndTime,TimeLimit,"    \
    "NumCPUs,NumNodes,tres-alloc,NodeList,exit_code,Name,Command,WorkDir,ArrayTaskID,RestartCnt," \
    "tres-per-node,tres-per-job"
#define SACCT_FIELDS                                                                      \
    "JobIDRaw,JobID,User,Partition,State,Reason,Submit,Start,End,Timelimit,NCPUS,NNodes," \
    "AllocTRES,NodeList,ExitCode,JobName,SubmitLine,WorkDir,TotalCPU,TRESUsageInTot"

/* These numbers are stored. */
enum run_stage {
    RUN_WAITING = 0,
    RUN_RUNNING = 1,
    RUN_SUCCEEDED = 2,
    RUN_FAILED = 3,
    RUN_CANCELLED = 4,
    RUN_REQUEUED = 5,
    RUN_UNKNOWN = 6, /* Slurm forgot it before we saw its end */
};

/* One of Slurm's records: a job or a task of an array, from its submission or its requeueing to its
 * end. What is unknown is NaN, and times are seconds since the epoch. */
struct run {
    int64_t number, submitted; /* together they name it */
    int64_t job, task;         /* the array's number and the index; or `number` and 0 */
    int64_t count;             /* of the tasks that it stands for, until they start */
    enum run_stage stage;
    const char *user, *name, *partition, *command, *folder;
    const char *nodes; /* a host list; "" unless it has started */
    char reason[256];  /* why it waits, or how it ended */
    double started, ended, time_limit;
    double cpus, node_count, memory, gpus; /* in all; the memory in bytes */
    double restarts;                       /* only squeue tells */
    bool accounted;                        /* it is from sacct, like the last two */
    double cpu_seconds, peak_memory;
};

typedef void run_visitor(void *context, const struct run *run);

/* Both take `text` apart, and fail if it is not in the form that was asked for. The second passes
 * on only the runs that have ended. */
int runs_read_squeue(char *text, const char *mark, run_visitor *visit, void *context,
                     struct error *error);
int runs_read_sacct(char *text, const char *mark, run_visitor *visit, void *context,
                    struct error *error);
