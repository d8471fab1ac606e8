/* Answers about one job. */
#include "slurm/answers.h"

#include <math.h>

#include "base/json.h"
#include "base/size.h"
#include "base/when.h"
#include "control/job/spread.h"

/* A job that used less than this part of what it asked for, and ran that long, gets advice. */
static const double WASTEFUL = 0.5, TELLING_SECONDS = 1, HEADROOM = 1.25;

/* clang-format off */
#define STATE                                                                                  \
    "CASE stage WHEN " RUNNING " THEN 'running' WHEN " SUCCEEDED " THEN 'succeeded'"           \
    "  WHEN " FAILED " THEN 'failed' WHEN " CANCELLED " THEN 'cancelled'"                      \
    "  WHEN " REQUEUED " THEN 'requeued' ELSE 'unknown' END"
#define SECONDS "(" END " - started)"
#define CORES "(cpu_seconds / " SECONDS ")"

/* `node` is the first of the run's nodes. */
#define ATTEMPT                                                                                \
    "SELECT job, task, name, user, nodes AS node_list,"                                        \
    "  ifnull((SELECT min(node) FROM places WHERE run = id), '') AS node, " STATE " AS state," \
    "  started AS start, " SECONDS " AS seconds,"                                              \
    "  iif(stage = " RUNNING ", NULL, reason) AS outcome, NULL AS detail,"                     \
    "  'Slurm chose it' AS why, cpus AS slots, cpu_seconds, peak_memory, id AS run "           \
    "FROM runs WHERE job = ?1 AND started NOT NULL"

#define TROUBLE_FIRST                                                                          \
    "CASE stage WHEN " FAILED " THEN 0 WHEN " RUNNING " THEN 2 WHEN " SUCCEEDED " THEN 3 ELSE 1 END"

#define CHOSEN                                                                                 \
    " AND (?2 IS NULL OR " STATE " = ?2)"                                                      \
    " AND (?3 IS NULL OR EXISTS (SELECT 1 FROM places WHERE run = id AND " IS_NODE("?3") "))"

#define IN_VIEW " AND (?2 < 0 OR task = ?2) AND NOT ifnull(" END " < ?3 OR started > ?4, FALSE)"

static const char PAGE[] =
    ATTEMPT CHOSEN " ORDER BY CASE ?4 WHEN 'trouble' THEN " TROUBLE_FIRST
    "  WHEN 'seconds' THEN -seconds WHEN 'cores' THEN -" CORES " WHEN 'memory' THEN -peak_memory"
    "  END NULLS LAST, task, started LIMIT ?5 OFFSET ?6";

/* For each state: how many there are, and how many of those are wanted. */
static const char COUNTS[] =
    "SELECT " STATE " AS state, count(*), total(?4 IS NULL OR " STATE " = ?4) "
    "FROM runs WHERE job = ?1 AND started NOT NULL" CHOSEN " GROUP BY state";

/* Multiplying scatters the numbers, so the sample is spread over the job. */
static const char SAMPLE[] =
    "SELECT * FROM (" ATTEMPT IN_VIEW
    "  ORDER BY stage = " SUCCEEDED ", id * 2654435761 % 4294967296 LIMIT ?5) ORDER BY start";

static const char NODES[] =
    "SELECT node AS name, max(cpus / node_count) AS slots,"
    "  total(stage IN (" SUCCEEDED "," FAILED ")) AS tasks, total(stage = " FAILED ") AS failed,"
    "  total(ended - started) FILTER (WHERE stage IN (" SUCCEEDED "," FAILED ")) AS seconds,"
    "  avg(ended - started) FILTER (WHERE stage IN (" SUCCEEDED "," FAILED ")) AS task_seconds "
    "FROM runs CROSS JOIN places ON run = id WHERE job = ? GROUP BY node";
/* clang-format on */

/* Adds to each attempt the names of all its nodes. */
static json_t *describe_attempts(struct sql *sql, sqlite3_stmt *rows)
{
    json_t *attempts = json_array();

    while (sql_next(sql, rows)) {
        int64_t run = sqlite3_column_int64(rows, sqlite3_column_count(rows) - 1);
        sqlite3_stmt *places = sql_query(sql, "SELECT node FROM places WHERE run = ?", "i", run);
        json_t *attempt = describe_row(rows), *nodes = json_array();

        while (sql_next(sql, places))
            json_append(&nodes, json_of_text(sql_text(places, 0)));
        json_object_del(attempt, "run");
        json_append(&attempts, json_merge(attempt, json_pack("{so}", "nodes", nodes)));
    }
    return attempts;
}

json_t *answer_attempts(struct sql *sql, const json_t *question, struct error *error)
{
    const char *state = question_text(question, "state"), *node = question_text(question, "node");
    int64_t job = question_whole(question, "job", 0), total = 0;
    json_t *summary = answer_summary(sql, question, error);

    if (!summary)
        return NULL;
    json_decref(summary);

    json_t *counts = json_object();
    sqlite3_stmt *rows = sql_query(sql, COUNTS, "ittt", job, NULL, node, state);
    while (sql_next(sql, rows)) {
        counts = json_merge(counts, json_pack("{sI}", sql_text(rows, 0),
                                              (json_int_t)sqlite3_column_int64(rows, 1)));
        total += sqlite3_column_int64(rows, 2);
    }
    rows = sql_query(sql, PAGE, "itttii", job, state, node, question_text(question, "order"),
                     question_whole(question, "limit", 0), question_whole(question, "offset", 0));
    return json_pack("{so sI so}", "attempts", describe_attempts(sql, rows), "total",
                     (json_int_t)total, "counts", counts);
}

static json_t *describe_spreads(struct sql *sql, int64_t job)
{
    struct spread spreads[3] = {0};
    sqlite3_stmt *rows = sql_query(sql,
                                   "SELECT " SECONDS ", " CORES ", peak_memory FROM runs "
                                   "WHERE job = ? AND stage IN (" SUCCEEDED "," FAILED ")",
                                   "i", job);

    while (sql_next(sql, rows))
        for (int column = 0; column < 3; column++)
            if (sqlite3_column_type(rows, column) != SQLITE_NULL)
                spread_add(&spreads[column], sqlite3_column_double(rows, column));
    return json_pack("{so so so sn}", "seconds", spread_describe(&spreads[0]), "cores",
                     spread_describe(&spreads[1]), "memory", spread_describe(&spreads[2]), "gpu");
}

static json_t *advise(const json_t *job)
{
    const json_t *spreads = json_object_get(job, "spread");
    double longest = json_get_number(json_object_get(spreads, "seconds"), "most");
    double cores = json_get_number(json_object_get(spreads, "cores"), "most");
    double peak = json_get_number(json_object_get(spreads, "memory"), "most");
    double cpus = json_get_number(job, "cpus"), memory = json_get_number(job, "memory");
    double limit = json_get_number(job, "time_limit");
    char asked[SIZE_TEXT_SIZE], used[SIZE_TEXT_SIZE];
    char allowed[DURATION_TEXT_SIZE], took[DURATION_TEXT_SIZE];
    json_t *advice = json_array();

    /* A job that failed may have ended before it used what it needed. */
    if (json_get_number(job, "succeeded") == 0 || !(longest >= TELLING_SECONDS))
        return advice;
    if (ceil(cores) <= WASTEFUL * cpus)
        json_append(&advice, json_sprintf("asked for %.0f CPUs, the busiest used %.1f; fewer "
                                          "would start sooner",
                                          cpus, cores));
    if (HEADROOM * peak < WASTEFUL * memory)
        json_append(&advice, json_sprintf("asked for %s, the largest used %s; less would leave "
                                          "room for other jobs",
                                          text_size(memory, asked), text_size(peak, used)));
    if (2 * longest < WASTEFUL * limit)
        json_append(&advice,
                    json_sprintf("asked for %s, the longest took %s; with a shorter --time, Slurm "
                                 "can fit it into gaps",
                                 text_duration(limit, allowed), text_duration(longest, took)));
    return advice;
}

static json_t *describe_nodes(struct sql *sql, int64_t job)
{
    sqlite3_stmt *rows = sql_query(sql, NODES, "i", job);
    json_t *nodes = json_array();

    while (sql_next(sql, rows))
        json_append(&nodes, json_merge(describe_row(rows), json_pack("{s[]}", "samples")));
    return nodes;
}

static json_t *describe_request(struct sql *sql, int64_t job)
{
    sqlite3_stmt *row = sql_query(sql,
                                  "SELECT folder, time_limit, gpus, node_count FROM runs "
                                  "WHERE id = (SELECT latest FROM jobs WHERE id = ?)",
                                  "i", job);

    return sql_next(sql, row) ? describe_row(row) : NULL;
}

json_t *answer_job(struct sql *sql, const json_t *question, struct error *error)
{
    int64_t id = question_whole(question, "job", 0), task = question_whole(question, "task", -1);
    double from = json_get_number(question, "from"), to = json_get_number(question, "to");
    int64_t most = task < 0 ? question_whole(question, "tasks", 0) : INT64_MAX;
    json_t *job = answer_summary(sql, question, error);

    if (!job)
        return NULL;

    json_int_t total = sql_integer(
        sql, sql_query(sql, "SELECT count(*) FROM runs WHERE job = ?1 AND started NOT NULL" IN_VIEW,
                       "iidd", id, task, from, to));
    json_t *attempts =
        describe_attempts(sql, sql_query(sql, SAMPLE, "iiddi", id, task, from, to, most));

    job = json_merge(job, describe_request(sql, id));
    job = json_merge(job, json_pack("{so so sI so}", "nodes", describe_nodes(sql, id), "attempts",
                                    attempts, "attempts_total", total, "spread",
                                    describe_spreads(sql, id)));
    return json_merge(job, json_pack("{so}", "advice", advise(job)));
}
