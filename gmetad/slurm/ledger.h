/* What gmetad has learnt of Slurm's jobs, in SQLite. Every call blocks, and a failure is kept in
 * the `sql` until sql_finish. */
#pragma once

#include "slurm/runs.h"
#include "sql/sql.h"

#define LEDGER_FILE "slurm.db"

/* For statements: the numbers of enum run_stage. */
#define WAITING "0"
#define RUNNING "1"
#define SUCCEEDED "2"
#define FAILED "3"
#define CANCELLED "4"
#define REQUEUED "5"
#define UNKNOWN "6"

/* When squeue last answered. What ran then is known to have run until then. */
#define AS_OF "(SELECT queue_read FROM progress)"

/* Makes the file if it is missing. */
void ledger_open(struct sql *sql, const char *folder);

/* Starts a change, which ledger_settle and sql_finish end. */
void ledger_begin(struct sql *sql);

/* Its context is the `sql`. */
run_visitor ledger_add;

/* After all that squeue printed at `now` was added: ends the runs that it no longer has. */
void ledger_close_queue(struct sql *sql, int64_t now);

/* Sums up the jobs that have changed, and forgets those that ended before `oldest`. */
void ledger_settle(struct sql *sql, int64_t oldest);

/* The period whose ends of runs have been read from sacct. It is empty at first. */
struct accounted {
    int64_t since, until;
};

struct accounted ledger_accounted(struct sql *sql, int64_t now);
void ledger_note_accounted(struct sql *sql, struct accounted period);

/* The earliest end from `since` on that squeue has shown and sacct has not; or 0. */
int64_t ledger_first_unaccounted(struct sql *sql, int64_t since);
