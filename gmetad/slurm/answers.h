/* The dispatcher's queries that read (docs/protocols.md), answered from the ledger. An array is a
 * job with many tasks, and each run is an attempt. */
#pragma once

#include <jansson.h>

#include "slurm/ledger.h"

/* The answer; or NULL, with errno and `error`. Look at the `sql` first. */
typedef json_t *answerer(struct sql *sql, const json_t *question, struct error *error);

answerer answer_question;

/* details.c, and usage.c */
answerer answer_job, answer_attempts, answer_usage;

/* The job's row of the listing. Fails with ENOENT. */
answerer answer_summary;

/* An object with a key for each column of the present row; an array of them for all rows. */
json_t *describe_row(sqlite3_stmt *row);
json_t *describe_rows(struct sql *sql, sqlite3_stmt *rows);

/* For binding to SQL statements: a parameter that is absent, or NaN, becomes NULL. */
const char *question_text(const json_t *question, const char *name);
int64_t question_whole(const json_t *question, const char *name, int64_t otherwise);

/* Slurm may know a host by the first part of its name. `host` is a parameter, such as "?1". */
#define IS_NODE(host) "node IN (" host ", substr(" host ", 1, instr(" host ", '.') - 1))"

#define END "max(started, ifnull(ended, " AS_OF "))"
