/* Ended jobs, in SQLite. Every call blocks, and a failure is kept in the `sql` until sql_finish.
 * archive.h runs them off the loop. */
#pragma once

#include "control/job/search.h"
#include "control/job/stays.h"
#include "dispatcher/state/summary.h"
#include "dispatcher/state/usage.h"
#include "dispatcher/store/compaction.h"
#include "sql/sql.h"

#define HISTORY_FILE "history.db"

/* ---- Writing: history.c ---- */

/* Makes the file if it is missing. */
void history_open(struct sql *sql, const char *path);

/* Does nothing for a job that is there already. `now` is the time from which it is kept. */
void history_add(struct sql *sql, const struct job *job, bool collected, double now);

/* These add to `spools` the jobs whose files are to be removed once the change is committed. */

/* Forgets some of the jobs, and of the output, that were added up to those times. Returns whether
 * there is more of that to do. */
bool history_expire(struct sql *sql, double jobs_until, double output_until, id_list *spools);

/* Keeps the user within the bounds on history, and to that much of the output that they have had.
 */
void history_trim(struct sql *sql, const char *user, int64_t most_collected, id_list *spools);

/* Returns the bytes that it had. */
int64_t history_discard_output(struct sql *sql, uint64_t job, id_list *spools);

/* The latest time that retention has believed, or 0. */
double history_latest_time(struct sql *sql);
void history_note_time(struct sql *sql, double time);

struct user_output {
    char user[USER_NAME_SIZE];
    uint64_t bytes;
};

typedef ARRAY(struct user_output) user_outputs;

void history_count_output(struct sql *sql, user_outputs *outputs);
bool history_has_output(struct sql *sql, uint64_t job);

/* ---- Reading: history_queries.c ---- */

/* The message in that column, in the arena; or NULL, and the `sql` has failed. */
void *history_unpack(struct sql *sql, sqlite3_stmt *rows, int column,
                     const ProtobufCMessageDescriptor *type, struct arena *arena);

/* JOB_WAITING if it is not there. */
enum job_state history_state_of(struct sql *sql, uint64_t id);

/* The job's id, or 0. */
uint64_t history_find_token(struct sql *sql, uint64_t token);

struct job_filter {
    uint64_t before;         /* only lower ids */
    const char *user, *name; /* NULL for any */
    int state;               /* enum job_state, or -1 for any */
    double since;            /* those that were added before may be left out */
    struct job_search search;
};

typedef ARRAY(Pb__JobSummary *) job_summaries;

/* The newest first, up to either bound, in the arena. Returns whether there may be more. */
bool history_list(struct sql *sql, const struct job_filter *filter, size_t most, size_t most_bytes,
                  job_summaries *jobs, struct arena *arena);

struct weighted_row {
    struct attempt_row row;
    size_t weight; /* how many attempts it stands for */
};

typedef ARRAY(struct weighted_row) weighted_rows;

/* A sample of at most `most` of the attempts on that node in that time, with strings in the arena.
 */
void history_sample_attempts(struct sql *sql, const char *node, double from, double to, size_t most,
                             weighted_rows *rows, struct arena *arena);

void history_add_stays(struct sql *sql, const char *node, double from, double to,
                       struct stays *stays);

/* ---- One whole job: history_load.c ---- */

/* Applies the job's events to a state of its own, which stays empty if it is not there. */
void history_load(struct sql *sql, uint64_t id, struct state *state);

/* ---- Sums of use: history_usage.c ---- */

/* For history_add. */
void history_add_usage(struct sql *sql, const struct job *job);

/* Adds all jobs to the report but those in `counted`, which has the highest id first. */
void history_report_usage(struct sql *sql, const id_list *counted, struct usage_report *report);
