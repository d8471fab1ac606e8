/* Answers about many jobs. */
#include "slurm/answers.h"

#include <errno.h>
#include <string.h>

#include "base/json.h"
#include "control/job/search.h"
#include "control/job/stays.h"

const char *question_text(const json_t *question, const char *name)
{
    return json_string_value(json_object_get(question, name));
}

int64_t question_whole(const json_t *question, const char *name, int64_t otherwise)
{
    const json_t *value = json_object_get(question, name);

    return json_is_integer(value) ? json_integer_value(value) : otherwise;
}

static json_t *describe_column(sqlite3_stmt *row, int column)
{
    switch (sqlite3_column_type(row, column)) {
    case SQLITE_NULL:
        return json_null();
    case SQLITE_TEXT:
        return json_of_text(sql_text(row, column));
    default:
        return json_of_number(sqlite3_column_double(row, column));
    }
}

json_t *describe_row(sqlite3_stmt *row)
{
    json_t *object = json_object();

    for (int column = 0; column < sqlite3_column_count(row); column++) {
        if (json_object_set_new(object, sqlite3_column_name(row, column),
                                describe_column(row, column)) < 0) {
            json_decref(object);
            return NULL;
        }
    }
    return object;
}

json_t *describe_rows(struct sql *sql, sqlite3_stmt *rows)
{
    json_t *list = json_array();

    while (sql_next(sql, rows))
        json_append(&list, describe_row(rows));
    return list;
}

/* ---- Jobs ---- */

static json_t *describe_job(struct sql *sql, int64_t id)
{
    sqlite3_stmt *row = sql_query(
        sql,
        "SELECT jobs.*, nullif(command, '') AS command, 'slurm' AS source, 'batch' AS kind,"
        "  '' AS policy, 0 AS priority, 0 AS retried, NULL AS seconds_left, " AS_OF " AS as_of "
        "FROM jobs JOIN runs ON runs.id = latest WHERE jobs.id = ?",
        "i", id);

    if (!sql_next(sql, row))
        return NULL;

    json_t *job = describe_row(row);
    json_object_del(job, "latest");
    return json_merge(job, json_pack("{sb}", "command_cut", false));
}

json_t *answer_summary(struct sql *sql, const json_t *question, struct error *error)
{
    int64_t id = question_whole(question, "job", 0);
    json_t *job = describe_job(sql, id);

    if (!job)
        error_set(error, ENOENT, "job: gmetad knows no job %lld of Slurm's", (long long)id);
    return job;
}

#define LISTING(test)                                                                \
    "SELECT id, name, user, state FROM jobs WHERE " test " AND id < ?1 AND id >= ?2" \
    "  AND (?3 IS NULL OR user = ?3) AND (?4 IS NULL OR name = ?4)"                  \
    "  AND (?5 IS NULL OR state = ?5 OR ?5 = 'ended' AND ended NOT NULL) ORDER BY id DESC"

static sqlite3_stmt *list_candidates(struct sql *sql, const json_t *question, int64_t only)
{
    const char *state = question_text(question, "state");
    bool active = state ? strcmp(state, "waiting") == 0 || strcmp(state, "running") == 0
                        : !json_is_true(json_object_get(question, "all"));
    int64_t before = question_whole(question, "before", INT64_MAX);

    /* Two statements, so that each is planned with the right index. */
    return sql_query(sql, active ? LISTING("ended IS NULL") : LISTING("TRUE"), "iittt",
                     only > 0 && only < before ? only + 1 : before, only,
                     question_text(question, "user"), question_text(question, "name"), state);
}

static json_t *count_jobs(struct sql *sql, const char *user)
{
    sqlite3_stmt *row = sql_query(
        sql,
        "SELECT total(state = 'waiting') AS waiting, total(state = 'running') AS running,"
        "  " AS_OF " AS as_of FROM jobs WHERE ended IS NULL AND (?1 IS NULL OR user = ?1)",
        "t", user);

    return sql_next(sql, row) ? describe_row(row) : NULL;
}

static json_t *answer_jobs(struct sql *sql, const json_t *question, struct error *error UNUSED)
{
    struct job_search search = job_search_of(json_get_text(question, "search"));
    sqlite3_stmt *rows = list_candidates(sql, question, (int64_t)search.id);
    int64_t room = question_whole(question, "limit", 0), last = 0, next = 0;
    json_t *jobs = json_array();

    while (!next && sql_next(sql, rows)) {
        int64_t id = sqlite3_column_int64(rows, 0);

        if (!job_search_finds(&search, (uint64_t)id, sql_text(rows, 1), sql_text(rows, 2),
                              sql_text(rows, 3)))
            continue;
        if (room-- > 0)
            json_append(&jobs, describe_job(sql, last = id));
        else
            next = last;
    }
    if (!json_is_true(json_object_get(question, "page")))
        return jobs;
    return json_merge(
        json_pack("{so so}", "jobs", jobs, "next", next ? json_integer(next) : json_null()),
        count_jobs(sql, question_text(question, "user")));
}

/* ---- Nodes ---- */

static json_t *answer_running(struct sql *sql, const json_t *question UNUSED,
                              struct error *error UNUSED)
{
    return describe_rows(
        sql, sql_query(sql,
                       "SELECT node, job, name, user, count(*) AS tasks, 'slurm' AS source "
                       "FROM runs CROSS JOIN places ON run = id WHERE ended IS NULL "
                       "GROUP BY node, job",
                       ""));
}

/* clang-format off */
static const char STAYS[] =
    "SELECT job, started, " END " AS until, name, user FROM places CROSS JOIN runs ON run = id "
    "WHERE " IS_NODE("?1") " AND until >= ?2 AND started <= ?3 ORDER BY until DESC";
/* clang-format on */

static json_t *answer_stays(struct sql *sql, const json_t *question, struct error *error UNUSED)
{
    double from = json_get_number(question, "from"), to = json_get_number(question, "to");
    struct stays stays = stays_of_period(from, to);
    sqlite3_stmt *rows = sql_query(sql, STAYS, "tdd", question_text(question, "node"), from, to);

    while (sql_next(sql, rows))
        stays_name(&stays,
                   stays_add(&stays, (uint64_t)sqlite3_column_int64(rows, 0),
                             sqlite3_column_double(rows, 1), sqlite3_column_double(rows, 2)),
                   sql_text(rows, 3), sql_text(rows, 4));

    json_t *answer = stays_describe(&stays);
    stays_release(&stays);
    return answer;
}

json_t *answer_question(struct sql *sql, const json_t *question, struct error *error)
{
    static const struct {
        const char *name;
        answerer *answer;
    } operations[] = {
        {"jobs", answer_jobs},       {"job", answer_job},     {"attempts", answer_attempts},
        {"running", answer_running}, {"stays", answer_stays}, {"usage", answer_usage},
    };

    error_no_memory(error);
    for (size_t i = 0; i < sizeof operations / sizeof *operations; i++)
        if (strcmp(json_get_text(question, "op"), operations[i].name) == 0)
            return operations[i].answer(sql, question, error);
    error_set(error, ENOENT, "source: this route has nothing on Slurm's jobs");
    return NULL;
}
