/* One attempt, as attempts.c runs it and reports.c tells of it. */
#pragma once

#include "worker/capture.h"
#include "worker/process.h"

struct attempt {
    struct attempts *all;
    struct job *job;
    Pb__Start start;
    enum attempt_state {
        ATTEMPT_QUEUED,
        ATTEMPT_STARTING,
        ATTEMPT_RUNNING,
        ATTEMPT_FINISHED
    } state;
    double since;            /* when it was queued, then when it started */
    struct process *process; /* NULL unless it is starting or running */
    pid_t pid;
    struct capture output[2];
    bool output_failed;
    struct process_end end;

    bool released; /* it is only waiting for its processes to go */
    bool doubted;  /* it has ended, perhaps of a signal that was meant for the whole node */
    bool was_held; /* a Hello has listed it, or will, so the head takes it for started */

    /* reports.c keeps these. */
    struct report {
        bool suspended; /* since the connection was lost */
        bool start_due, use_due, told_finished;
        double curve_sent; /* the seconds that it covered */
        uint64_t sent[2];
        bool cut; /* no output is sent beyond `cut_at` */
        uint64_t cut_at[2];
        bool loading;
        int load_stream;
        uint64_t load_offset;
        struct attempt **list; /* or NULL */
        struct attempt *prev, *next;
    } report;

    UT_hash_handle hh;
    struct attempt *prev, *next; /* in the queue */
    char texts[];                /* what `start` points to */
};
