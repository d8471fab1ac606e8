#include "slurm/ledger.h"

#include "base/file.h"
#include "base/folder.h"
#include "base/host_list.h"

enum { LEDGER_VERSION = 1 };
static const int64_t MOST_BYTES = 2LL << 30;

/* clang-format off */
static const char SCHEMA[] =
    /* The columns of struct run. */
    "CREATE TABLE runs ("
    "  id INTEGER PRIMARY KEY, number INTEGER, submitted INTEGER, job INTEGER, task INTEGER,"
    "  count INTEGER, stage INTEGER, user TEXT, name TEXT, partition TEXT, command TEXT,"
    "  folder TEXT, nodes TEXT, reason TEXT, started INTEGER, ended INTEGER, time_limit INTEGER,"
    "  cpus INTEGER, node_count INTEGER, memory INTEGER, gpus INTEGER, restarts INTEGER,"
    "  accounted INTEGER, cpu_seconds REAL, peak_memory INTEGER, UNIQUE (number, submitted));"
    "CREATE INDEX runs_by_job ON runs (job);"
    "CREATE INDEX runs_by_end ON runs (ended);"

    "CREATE TABLE places (run INTEGER, node TEXT, PRIMARY KEY (run, node)) WITHOUT ROWID;"
    "CREATE INDEX places_by_node ON places (node);"
    "CREATE TRIGGER run_forgotten AFTER DELETE ON runs BEGIN"
    "  DELETE FROM places WHERE run = old.id;"
    "END;"

    /* The sums of each job's runs, under the API's names. */
    "CREATE TABLE jobs ("
    "  id INTEGER PRIMARY KEY, name TEXT, user TEXT, state TEXT, reason TEXT, partition TEXT,"
    "  cpus INTEGER, memory INTEGER, submitted INTEGER, started INTEGER, ended INTEGER,"
    "  tasks INTEGER, waiting INTEGER, running INTEGER, succeeded INTEGER, failed INTEGER,"
    "  cancelled INTEGER, requeued INTEGER, cpu_seconds REAL, peak_memory INTEGER,"
    "  task_seconds REAL, latest INTEGER);"
    "CREATE INDEX jobs_by_end ON jobs (ended);"

    "CREATE TABLE progress (queue_read INTEGER, accounted_since INTEGER, accounted_until INTEGER);"
    "INSERT INTO progress VALUES (NULL, NULL, NULL);"
    "PRAGMA user_version = 1";

#define TASKS(stages) "total(count) FILTER (WHERE stage IN (" stages "))"
#define HAS(stages) "max(stage IN (" stages "))"
#define REASON_OF(stages) "max(reason) FILTER (WHERE stage IN (" stages "))"

static const char SUM_UP[] =
    "REPLACE INTO jobs SELECT job, name, user, state, why, partition, cpus, ifnull(memory, 0),"
    "  first_submitted, first_started, last_ended, tasks, waiting, running, succeeded, failed,"
    "  cancelled, requeued, all_cpu_seconds, most_memory, task_seconds, latest "
    "FROM (SELECT max(id) AS latest,"
    "  CASE WHEN " HAS(RUNNING) " THEN 'running' WHEN " HAS(WAITING) " THEN 'waiting'"
    "    WHEN " HAS(CANCELLED) " THEN 'cancelled' WHEN " HAS(FAILED) " THEN 'failed'"
    "    WHEN " HAS(UNKNOWN) " OR NOT " HAS(SUCCEEDED) " THEN 'unknown' ELSE 'done' END AS state,"
    "  coalesce(" REASON_OF(RUNNING) "," REASON_OF(WAITING) "," REASON_OF(UNKNOWN) ","
    "    iif(" TASKS(SUCCEEDED "," FAILED "," CANCELLED) " = 1," REASON_OF(FAILED "," CANCELLED) ","
    "      NULL), '') AS why,"
    "  min(submitted) AS first_submitted, min(started) AS first_started,"
    "  iif(" HAS(WAITING "," RUNNING) ", NULL, max(ended)) AS last_ended,"
    "  total(count) FILTER (WHERE stage <> " REQUEUED ") AS tasks,"
    "  total(count) FILTER (WHERE stage = " WAITING " OR stage = " CANCELLED " AND started IS NULL)"
    "    AS waiting,"
    "  total(count) FILTER (WHERE stage = " CANCELLED " AND started NOT NULL) AS cancelled,"
    TASKS(RUNNING) " AS running," TASKS(SUCCEEDED) " AS succeeded," TASKS(FAILED) " AS failed,"
    TASKS(REQUEUED) " AS requeued,"
    "  sum(cpu_seconds) AS all_cpu_seconds, max(peak_memory) AS most_memory,"
    "  avg(ended - started) FILTER (WHERE stage IN (" SUCCEEDED "," FAILED ")) AS task_seconds"
    "  FROM runs WHERE job IN changed GROUP BY job) JOIN runs ON id = latest";

/* What sacct has reported is never overwritten. A row that has not changed is not written, so a
 * long queue costs no disk writes. A run that is requeued by hand after its end keeps that end. */
static const char ADD[] =
    "INSERT INTO runs VALUES (NULL, ?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?) "
    "ON CONFLICT (number, submitted) DO UPDATE SET"
    "  (task, count, stage, name, partition, nodes, reason, started, cpus, node_count, accounted,"
    "    cpu_seconds, peak_memory) ="
    "  (excluded.task, excluded.count, iif(stage = " REQUEUED ", stage, excluded.stage),"
    "    excluded.name, excluded.partition, excluded.nodes, excluded.reason, excluded.started,"
    "    excluded.cpus, excluded.node_count, excluded.accounted, excluded.cpu_seconds,"
    "    excluded.peak_memory),"
    "  ended = iif(stage = " REQUEUED " AND excluded.stage = stage, min(ended, excluded.ended),"
    "    excluded.ended),"
    "  command = iif(excluded.command = '', command, excluded.command),"
    "  time_limit = ifnull(excluded.time_limit, time_limit),"
    "  memory = ifnull(excluded.memory, memory), gpus = ifnull(excluded.gpus, gpus) "
    "WHERE NOT accounted AND (excluded.accounted OR stage <> " REQUEUED ") AND"
    "  (task, count, stage, name, partition, nodes, reason, started, ended, cpus, accounted,"
    "    ifnull(excluded.time_limit, time_limit)) IS NOT"
    "  (excluded.task, excluded.count, excluded.stage, excluded.name, excluded.partition,"
    "    excluded.nodes, excluded.reason, excluded.started, excluded.ended, excluded.cpus,"
    "    excluded.accounted, time_limit) "
    "RETURNING id";

/* A requeued job comes back under its number, submitted anew. */
static const char MARK_REQUEUED[] =
    "UPDATE runs SET stage = " REQUEUED ", reason = iif(stage IN (" FAILED "," CANCELLED "),"
    "    reason, 'requeued'),"
    "  ended = ifnull(ended, (SELECT min(submitted) FROM runs AS later"
    "    WHERE later.number = runs.number AND later.submitted > runs.submitted)) "
    "WHERE job IN changed AND stage <> " REQUEUED " AND EXISTS (SELECT 1 FROM runs AS later"
    "  WHERE later.number = runs.number AND later.submitted > runs.submitted"
    "    AND later.job = runs.job)";

/* Slurm's numbers start over when they run out, or when it loses its state. A run that was never
 * requeued has the time at which its job was submitted, so any earlier one is of another job. */
static const char FORGET_NAMESAKES[] =
    "DELETE FROM runs WHERE id IN (SELECT id FROM"
    "  (SELECT job, max(submitted) AS first FROM runs WHERE job IN changed AND restarts = 0"
    "    GROUP BY job) JOIN runs USING (job) WHERE submitted < first)";
/* clang-format on */

void ledger_open(struct sql *sql, const char *folder)
{
    char path[PATH_MAX];
    struct error error;

    if (folder_create(folder, 0755, &error) < 0 ||
        file_path(path, &error, "%s/" LEDGER_FILE, folder) < 0) {
        sql_fail(sql, error.text);
        return;
    }
    sql_open_private(sql, path);

    /* A power cut may lose the last changes, but Slurm will report them again. */
    sql_script(sql, "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                    "PRAGMA journal_size_limit = 1048576; PRAGMA temp_store = MEMORY;"
                    "BEGIN IMMEDIATE");

    int64_t version = sql_integer(sql, sql_query(sql, "PRAGMA user_version", ""));
    if (version > LEDGER_VERSION)
        sql_fail(sql, "it was written by a later release of Vagus; run that one");
    if (version == 0)
        sql_script(sql, SCHEMA);
    sql_script(sql, "COMMIT");
}

void ledger_begin(struct sql *sql)
{
    sql_script(sql, "CREATE TEMP TABLE IF NOT EXISTS changed (job INTEGER PRIMARY KEY);"
                    "CREATE TEMP TABLE IF NOT EXISTS seen (number INTEGER PRIMARY KEY);"
                    "BEGIN IMMEDIATE; DELETE FROM changed; DELETE FROM seen");
}

/* A list that cannot be read leaves the run without places. */
static void add_places(struct sql *sql, int64_t run, const char *nodes)
{
    struct pack names = {0};

    if (host_list_expand(nodes, &names, NULL) == 0)
        STRING_LIST_EACH (name, string_list_of(&names))
            sql_run(sql, "INSERT OR IGNORE INTO places VALUES (?, ?)", "it", run, name);
    pack_release(&names);
}

void ledger_add(void *context, const struct run *run)
{
    struct sql *sql = context;
    int64_t id = sql_integer(
        sql,
        sql_query(sql, ADD, "iiiiiitttttttddddddddidd", run->number, run->submitted, run->job,
                  run->task, run->count, (int64_t)run->stage, run->user, run->name, run->partition,
                  run->command, run->folder, run->nodes, run->reason, run->started, run->ended,
                  run->time_limit, run->cpus, run->node_count, run->memory, run->gpus,
                  run->restarts, (int64_t)run->accounted, run->cpu_seconds, run->peak_memory));

    sql_run(sql, "INSERT OR IGNORE INTO seen VALUES (?)", "i", run->number);
    if (!id)
        return;
    sql_run(sql, "INSERT OR IGNORE INTO changed VALUES (?)", "i", run->job);
    add_places(sql, id, run->nodes);
}

#define GONE "ended IS NULL AND number NOT IN seen"

void ledger_close_queue(struct sql *sql, int64_t now)
{
    sql_script(sql, "INSERT OR IGNORE INTO changed SELECT job FROM runs WHERE " GONE ";"
                    "UPDATE runs SET stage = " UNKNOWN ", ended = max(submitted, " AS_OF "),"
                    "  reason = 'Slurm forgot it before gmetad saw its end' WHERE " GONE);
    sql_run(sql, "UPDATE progress SET queue_read = ?", "i", now);
}

static bool is_too_large(struct sql *sql)
{
    return sql_integer(sql,
                       sql_query(sql,
                                 "SELECT (page_count - freelist_count) * page_size FROM"
                                 "  pragma_page_count, pragma_freelist_count, pragma_page_size",
                                 "")) > MOST_BYTES;
}

/* Returns whether there were any. */
static bool forget_jobs(struct sql *sql, int64_t ended_before)
{
    sql_run(sql, "DELETE FROM runs WHERE job IN (SELECT id FROM jobs WHERE ended < ?)", "i",
            ended_before);
    sql_run(sql, "DELETE FROM jobs WHERE ended < ?", "i", ended_before);
    return !sql->failed && sqlite3_changes(sql->database) > 0;
}

void ledger_settle(struct sql *sql, int64_t oldest)
{
    enum { SECONDS_AT_ONCE = 3600 };

    sql_script(sql, FORGET_NAMESAKES);
    sql_script(sql, MARK_REQUEUED);
    sql_script(sql, SUM_UP);
    forget_jobs(sql, oldest);
    while (is_too_large(sql) &&
           forget_jobs(sql, sql_integer(sql, sql_query(sql, "SELECT min(ended) FROM jobs", "")) +
                                SECONDS_AT_ONCE))
        ;
}

struct accounted ledger_accounted(struct sql *sql, int64_t now)
{
    sqlite3_stmt *row = sql_query(
        sql, "SELECT ifnull(accounted_since, ?1), ifnull(accounted_until, ?1) FROM progress", "i",
        now);
    struct accounted period = {now, now};

    if (sql_next(sql, row))
        period = (struct accounted){sqlite3_column_int64(row, 0), sqlite3_column_int64(row, 1)};
    sqlite3_reset(row);
    return period;
}

void ledger_note_accounted(struct sql *sql, struct accounted period)
{
    sql_run(sql, "UPDATE progress SET accounted_since = ?, accounted_until = ?", "ii", period.since,
            period.until);
}

int64_t ledger_first_unaccounted(struct sql *sql, int64_t since)
{
    return sql_integer(
        sql, sql_query(sql, "SELECT min(ended) FROM runs WHERE ended >= ? AND NOT accounted", "i",
                       since));
}
