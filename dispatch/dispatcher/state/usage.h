/* Sums of what attempts have used, by user, by the job's name and by node. */
#pragma once

#include <math.h>

#include "dispatcher/state/attempt.h"

/* Seconds since the epoch. It includes `since`, and not `until`. */
struct period {
    double since, until;
};

#define ALL_TIME ((struct period){-INFINITY, INFINITY})

struct usage {
    double attempts, failed;
    double timed, measured; /* attempts whose CPU time is known; and the rest of their use too */
    double slot_seconds, cpu_seconds, wait_seconds;
    double rated_slot_seconds, rated_cpu_seconds; /* of the timed attempts that held slots */
    double read_bytes, written_bytes;
    double gpu_held_seconds, gpu_seconds; /* of the GPUs whose use is known */
    double peak_memory, peak_gpu_memory;  /* of the largest */
};

/* What of the attempt falls into the period, as if it had used all at an even pace. Returns false
 * if none does. */
bool usage_of_record(const struct record *record, struct period period, struct usage *usage);

void usage_add(struct usage *sum, const struct usage *more);

enum usage_key { USAGE_USER, USAGE_NAME, USAGE_NODE, USAGE_KEYS };

enum { USAGE_MOST_ROWS = 20000 };

struct usage_sum {
    struct usage usage;
    uint64_t jobs, last_job;
};

struct usage_row {
    const char *keys[USAGE_KEYS]; /* "" for one that the report does not go by */
    struct usage_sum sum;
    UT_hash_handle hh;
    char texts[];
};

struct usage_of_job {
    char user[USER_NAME_SIZE], name[JOB_NAME_SIZE];
    struct usage_sum sum;
};

/* That slots were held without using their CPUs. */
double usage_idle_seconds(const struct usage *usage);

/* Start it zeroed but for the first part. */
struct usage_report {
    struct period period;
    bool by[USAGE_KEYS];
    const char *only[USAGE_KEYS]; /* NULL for any; nodes are in `only_nodes` */
    struct choices only_nodes;
    size_t most_wasteful;

    struct usage_row *rows;
    struct usage_sum total;
    struct usage_of_job present;
    ARRAY(struct usage_of_job) wasteful; /* the most idle time first */
    int failure;                         /* E2BIG past USAGE_MOST_ROWS, or ENOMEM */
};

/* Forgets the rows. The report may then be used again. */
void usage_report_clear(struct usage_report *report);

/* Whether the filters let it through. A NULL key is not looked at. */
bool usage_report_wants(const struct usage_report *report, const char *const keys[USAGE_KEYS]);

/* All that belongs to one job must come in one run, since that is how jobs are counted. */
void usage_report_add(struct usage_report *report, uint64_t job, const char *const keys[USAGE_KEYS],
                      const struct usage *usage);

/* Call it after the last job, to complete `wasteful`. */
void usage_report_close_job(struct usage_report *report);

/* Adds the part of one of the job's attempts that falls into the period. */
void usage_report_add_record(struct usage_report *report, const struct job *job,
                             const struct record *record);
