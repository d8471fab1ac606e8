#include "dispatcher/store/history.h"

#include <errno.h>
#include <stdio.h>

#include "dispatcher/store/snapshot.h"

enum { HISTORY_VERSION = 2, CHUNK_SIZE = 256 << 10, JOBS_PER_EXPIRY = 2000 };

/* Of each user, so that nobody pushes out another's. */
static const int64_t MOST_JOBS = 5000000, MOST_BYTES = 8LL << 30;

/* Blobs are messages of vagus.proto. The other columns repeat what is searched by. */
static const char SCHEMA[] =
    "BEGIN;"
    "CREATE TABLE jobs ("
    "  id INTEGER PRIMARY KEY, token INTEGER, user TEXT, name TEXT, state INTEGER,"
    "  added REAL,"
    "  output INTEGER,"      /* bytes in its spool */
    "  output_gone INTEGER," /* it had some */
    "  collected INTEGER,"
    "  size INTEGER," /* of its blobs */
    "  summary BLOB, ending BLOB);"
    "CREATE INDEX jobs_by_token ON jobs (token);"
    "CREATE INDEX jobs_by_user ON jobs (user);"
    "CREATE INDEX jobs_by_age ON jobs (added);"
    "CREATE INDEX output_by_age ON jobs (added) WHERE output > 0;"
    "CREATE INDEX collected_by_user ON jobs (user) WHERE output > 0 AND collected;"

    /* Events, each after its 32-bit size. */
    "CREATE TABLE outlines (job INTEGER, position INTEGER, events BLOB, UNIQUE (job, position));"

    "CREATE TABLE attempts ("
    "  job INTEGER, position INTEGER, task INTEGER, node TEXT, started REAL, ended REAL,"
    "  notable INTEGER, event BLOB, PRIMARY KEY (job, position)) WITHOUT ROWID;"
    "CREATE INDEX attempts_by_node ON attempts (node, ended, started, notable);"

    /* See history_usage.c. */
    "CREATE TABLE usage ("
    "  job INTEGER, first INTEGER, node TEXT, started REAL, ended REAL, user TEXT, name TEXT,"
    "  attempts REAL, failed REAL, timed REAL, measured REAL, slot_seconds REAL, cpu_seconds REAL,"
    "  wait_seconds REAL, rated_slot_seconds REAL, rated_cpu_seconds REAL, read_bytes REAL,"
    "  written_bytes REAL, peak_memory REAL, PRIMARY KEY (job, first, node)) WITHOUT ROWID;"

    "CREATE TABLE users ("
    "  name TEXT PRIMARY KEY, jobs INTEGER, size INTEGER, output INTEGER, collected INTEGER)"
    "  WITHOUT ROWID;"
    "CREATE TRIGGER job_added AFTER INSERT ON jobs BEGIN"
    "  INSERT INTO users VALUES (new.user, 1, new.size, new.output, new.output * new.collected)"
    "  ON CONFLICT (name) DO UPDATE SET jobs = jobs + 1, size = size + excluded.size,"
    "    output = output + excluded.output, collected = collected + excluded.collected;"
    "END;"
    "CREATE TRIGGER output_discarded AFTER UPDATE OF output ON jobs BEGIN"
    "  UPDATE users SET output = output - old.output,"
    "    collected = collected - old.output * old.collected WHERE name = old.user;"
    "END;"
    "CREATE TRIGGER job_forgotten AFTER DELETE ON jobs BEGIN"
    "  DELETE FROM outlines WHERE job = old.id;"
    "  DELETE FROM attempts WHERE job = old.id;"
    "  DELETE FROM usage WHERE job = old.id;"
    "  UPDATE users SET jobs = jobs - 1, size = size - old.size WHERE name = old.user;"
    "END;"

    "CREATE TABLE clock (latest REAL);"
    "INSERT INTO clock VALUES (0);"
    "PRAGMA user_version = 1;"
    "COMMIT";

static const char TO_VERSION_2[] = "BEGIN;"
                                   "ALTER TABLE usage ADD COLUMN gpu_held_seconds REAL DEFAULT 0;"
                                   "ALTER TABLE usage ADD COLUMN gpu_seconds REAL DEFAULT 0;"
                                   "ALTER TABLE usage ADD COLUMN peak_gpu_memory REAL DEFAULT 0;"
                                   "PRAGMA user_version = 2;"
                                   "COMMIT";

void history_open(struct sql *sql, const char *path)
{
    sql_open_private(sql, path); /* it holds users' commands */

    int64_t version = sql_integer(sql, sql_query(sql, "PRAGMA user_version", ""));
    if (version > HISTORY_VERSION)
        sql_fail(sql, "it was written by a later release of Vagus; run that one");
    sql_script(sql, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                    "PRAGMA wal_autocheckpoint = 64; PRAGMA journal_size_limit = 262144");
    if (version == 0)
        sql_script(sql, SCHEMA);
    if (version < 2)
        sql_script(sql, TO_VERSION_2);
}

/* ---- Adding ---- */

struct addition {
    struct sql *sql;
    int64_t job, position, size;
    struct pack blob;
};

static int pack_event(void *context, const Pb__Event *event)
{
    struct addition *addition = context;

    pack_reset(&addition->blob);
    message_pack(&addition->blob, event);
    addition->size += (int64_t)addition->blob.size;
    return addition->blob.failed ? -1 : 0;
}

static void add_chunk(struct addition *addition)
{
    sql_run(addition->sql, "INSERT INTO outlines VALUES (?, ?, ?)", "iib", addition->job,
            addition->position++, addition->blob.data, addition->blob.size);
    addition->size += (int64_t)addition->blob.size;
    pack_reset(&addition->blob);
}

static int add_to_outline(void *context, const Pb__Event *event)
{
    struct addition *addition = context;

    if (addition->blob.size > CHUNK_SIZE)
        add_chunk(addition);
    pack_u32(&addition->blob, (uint32_t)protobuf_c_message_get_packed_size(&event->base));
    message_pack(&addition->blob, event);
    return addition->blob.failed || addition->sql->failed ? -1 : 0;
}

static int add_attempts(struct addition *addition, const struct job *job)
{
    ARRAY_EACH (record, &job->tasks.records) {
        struct attempt_row row = row_of_record(job, record);

        if (snapshot_record(job, record, pack_event, addition) < 0 || addition->sql->failed)
            return -1;
        sql_run(addition->sql, "INSERT INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?)", "iiitddib",
                addition->job, (int64_t)(record - job->tasks.records.items), (int64_t)row.number,
                row.node, record->start, record->start + record->seconds,
                (int64_t)row_is_notable(&row), addition->blob.data, addition->blob.size);
    }
    return 0;
}

static int add_parts(struct addition *addition, const struct job *job, struct pack *summary)
{
    struct arena arena = {0};
    const Pb__JobSummary *message = job_summarize(job, SUMMARY_COMMAND_SIZE, &arena);

    if (message)
        message_pack(summary, message);
    arena_release(&arena);
    if (!message || summary->failed || snapshot_outline(job, add_to_outline, addition) < 0)
        return -1;
    add_chunk(addition);
    history_add_usage(addition->sql, job);
    return add_attempts(addition, job) < 0 ? -1 : snapshot_ending(job, pack_event, addition);
}

void history_add(struct sql *sql, const struct job *job, bool collected, double now)
{
    struct addition addition = {.sql = sql, .job = (int64_t)job->id};
    struct pack summary = {0};

    if (history_state_of(sql, job->id) != JOB_WAITING)
        return;
    if (add_parts(&addition, job, &summary) < 0)
        sql_fail(sql, "out of memory");

    /* Even a spool whose bytes were all discarded is a file to remove. */
    int64_t output = job->output > 0 ? (int64_t)job->output : job->spool_size > job->spool_gaps;
    sql_run(sql, "INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, 0, ?, ?, ?, ?)", "iittidiiibb",
            addition.job, (int64_t)job->token, job->user->name, job->name, (int64_t)job->verdict,
            now, output, (int64_t)collected, addition.size + (int64_t)summary.size, summary.data,
            summary.size, addition.blob.data, addition.blob.size);
    pack_release(&summary);
    pack_release(&addition.blob);
}

/* ---- Forgetting ---- */

static int64_t output_of(struct sql *sql, uint64_t job)
{
    return sql_integer(sql,
                       sql_query(sql, "SELECT output FROM jobs WHERE id = ?", "i", (int64_t)job));
}

bool history_has_output(struct sql *sql, uint64_t job)
{
    return output_of(sql, job) > 0;
}

int64_t history_discard_output(struct sql *sql, uint64_t job, id_list *spools)
{
    int64_t bytes = output_of(sql, job);

    if (bytes == 0)
        return 0;
    if (array_push(spools, job) < 0)
        sql_fail(sql, "out of memory");
    sql_run(sql, "UPDATE jobs SET output = 0, output_gone = 1 WHERE id = ?", "i", (int64_t)job);
    return bytes;
}

static void forget(struct sql *sql, int64_t job, id_list *spools)
{
    history_discard_output(sql, (uint64_t)job, spools);
    sql_run(sql, "DELETE FROM jobs WHERE id = ?", "i", job);
}

bool history_expire(struct sql *sql, double jobs_until, double output_until, id_list *spools)
{
    static const char old_job[] = "SELECT id FROM jobs WHERE added <= ?";
    static const char old_output[] = "SELECT id FROM jobs WHERE output > 0 AND added <= ?";

    for (int count = 0; count < JOBS_PER_EXPIRY; count++) {
        int64_t job = sql_integer(sql, sql_query(sql, old_job, "d", jobs_until));

        if (job)
            forget(sql, job, spools);
        else if ((job = sql_integer(sql, sql_query(sql, old_output, "d", output_until))))
            history_discard_output(sql, (uint64_t)job, spools);
        else
            return false;
    }
    return true;
}

void history_trim(struct sql *sql, const char *user, int64_t most_collected, id_list *spools)
{
    static const char excess_job[] =
        "SELECT (SELECT min(id) FROM jobs WHERE user = ?1) FROM users"
        "  WHERE name = ?1 AND (jobs > ?2 OR (size > ?3 AND jobs > 1))";
    static const char excess_output[] =
        "SELECT (SELECT min(id) FROM jobs WHERE user = ?1 AND output > 0 AND collected) FROM users"
        "  WHERE name = ?1 AND collected > ?2";
    int64_t job;

    while ((job = sql_integer(sql, sql_query(sql, excess_job, "tii", user, MOST_JOBS, MOST_BYTES))))
        forget(sql, job, spools);
    while ((job = sql_integer(sql, sql_query(sql, excess_output, "ti", user, most_collected))))
        history_discard_output(sql, (uint64_t)job, spools);
}

/* ---- Totals ---- */

double history_latest_time(struct sql *sql)
{
    return (double)sql_integer(sql, sql_query(sql, "SELECT latest FROM clock", ""));
}

void history_note_time(struct sql *sql, double time)
{
    sql_run(sql, "UPDATE clock SET latest = ?", "d", time);
}

void history_count_output(struct sql *sql, user_outputs *outputs)
{
    sqlite3_stmt *rows = sql_query(sql, "SELECT name, output FROM users", "");

    while (sql_next(sql, rows)) {
        struct user_output output = {.bytes = (uint64_t)sqlite3_column_int64(rows, 1)};

        snprintf(output.user, sizeof output.user, "%s",
                 text_of((const char *)sqlite3_column_text(rows, 0)));
        if (array_push(outputs, output) < 0)
            sql_fail(sql, "out of memory");
    }
}
