#include <stdio.h>
#include <string.h>

#include "dispatcher/store/history.h"

void *history_unpack(struct sql *sql, sqlite3_stmt *rows, int column,
                     const ProtobufCMessageDescriptor *type, struct arena *arena)
{
    const void *bytes = sqlite3_column_blob(rows, column);
    void *message = message_unpack(type, bytes, (size_t)sqlite3_column_bytes(rows, column), arena);

    if (!message)
        sql_fail(sql, "a row is damaged");
    return message;
}

enum job_state history_state_of(struct sql *sql, uint64_t id)
{
    return sql_integer(sql,
                       sql_query(sql, "SELECT state FROM jobs WHERE id = ?", "i", (int64_t)id));
}

uint64_t history_find_token(struct sql *sql, uint64_t token)
{
    return sql_integer(sql,
                       sql_query(sql, "SELECT id FROM jobs WHERE token = ?", "i", (int64_t)token));
}

/* ---- Listings ---- */

#define LISTING(user_test)                                                                         \
    "SELECT summary, id, name, user, state FROM jobs WHERE " user_test " AND id < ?2 AND id >= ?5" \
    "  AND (?3 IS NULL OR name = ?3) AND (?4 < 0 OR state = ?4) ORDER BY id DESC"

static int64_t lowest_id_since(struct sql *sql, double since)
{
    if (since <= 0)
        return 0;
    return sql_integer(
        sql,
        sql_query(sql,
                  "SELECT ifnull(min(id), ?2) FROM jobs INDEXED BY jobs_by_age WHERE added >= ?1",
                  "di", since, INT64_MAX));
}

bool history_list(struct sql *sql, const struct job_filter *filter, size_t most, size_t most_bytes,
                  job_summaries *jobs, struct arena *arena)
{
    int64_t lowest =
        filter->search.id > 0 ? (int64_t)filter->search.id : lowest_id_since(sql, filter->since);
    char name[JOB_NAME_SIZE];

    snprintf(name, sizeof name, "%s", text_of(filter->name));

    /* Two statements, so that each is planned with the right index. */
    sqlite3_stmt *rows = sql_query(sql, filter->user ? LISTING("user = ?1") : LISTING("?1 IS NULL"),
                                   "titii", filter->user, (int64_t)filter->before,
                                   filter->name ? name : NULL, (int64_t)filter->state, lowest);

    for (size_t bytes = 0; sql_next(sql, rows);) {
        if (!job_search_finds(&filter->search, (uint64_t)sqlite3_column_int64(rows, 1),
                              sql_text(rows, 2), sql_text(rows, 3),
                              job_state_name(sqlite3_column_int(rows, 4))))
            continue;
        if (jobs->count >= most || bytes > most_bytes)
            return true;
        bytes += (size_t)sqlite3_column_bytes(rows, 0);

        Pb__JobSummary *job = history_unpack(sql, rows, 0, &pb__job_summary__descriptor, arena);
        if (job && array_push(jobs, job) < 0)
            sql_fail(sql, "out of memory");
    }
    return false;
}

static void add_row(struct sql *sql, sqlite3_stmt *key, size_t weight, weighted_rows *rows,
                    struct arena *arena)
{
    sqlite3_stmt *row = sql_query(sql,
                                  "SELECT event, summary, task FROM attempts JOIN jobs ON id = job"
                                  "  WHERE job = ? AND position = ?",
                                  "ii", (int64_t)sqlite3_column_int64(key, 0),
                                  (int64_t)sqlite3_column_int64(key, 1));

    if (!sql_next(sql, row))
        return;
    const Pb__Event *event = history_unpack(sql, row, 0, &pb__event__descriptor, arena);
    const Pb__JobSummary *job = history_unpack(sql, row, 1, &pb__job_summary__descriptor, arena);
    if (!event || !job || event->kind_case != PB__EVENT__KIND_RECORD)
        return;

    struct weighted_row added = {{.job = job->id,
                                  .number = (uint32_t)sqlite3_column_int64(row, 2),
                                  .name = job->name,
                                  .user = job->user,
                                  .node = event->node,
                                  .everywhere = strcmp(job->kind, "exec") == 0,
                                  .may_rerun = job->may_rerun,
                                  .has_curve = event->record->use && event->record->use->curve,
                                  .memory_limit = job->memory,
                                  .record = record_of(event)},
                                 weight};
    if (array_push(rows, added) < 0)
        sql_fail(sql, "out of memory");
}

#define ON_NODE " FROM attempts WHERE node = ? AND ended >= ? AND started <= ?"

void history_sample_attempts(struct sql *sql, const char *node, double from, double to, size_t most,
                             weighted_rows *rows, struct arena *arena)
{
    struct sampler sampler = {.most = most};
    size_t passed[2] = {0};
    sqlite3_stmt *found =
        sql_query(sql, "SELECT count(*), total(notable)" ON_NODE, "tdd", node, from, to);

    if (!sql_next(sql, found))
        return;
    sampler.total[true] = (size_t)sqlite3_column_int64(found, 1);
    sampler.total[false] = (size_t)sqlite3_column_int64(found, 0) - sampler.total[true];

    found = sql_query(sql, "SELECT job, position, notable" ON_NODE, "tdd", node, from, to);
    while (sql_next(sql, found)) {
        bool notable = sqlite3_column_int(found, 2);

        passed[notable]++;
        if (sampler_takes(&sampler, notable, 1)) {
            add_row(sql, found, passed[notable], rows, arena);
            passed[notable] = 0;
        }
    }
}

void history_add_stays(struct sql *sql, const char *node, double from, double to,
                       struct stays *stays)
{
    sqlite3_stmt *rows = sql_query(sql, "SELECT job, started, ended" ON_NODE " ORDER BY ended DESC",
                                   "tdd", node, from, to);

    while (sql_next(sql, rows)) {
        int64_t id = sqlite3_column_int64(rows, 0);
        struct stay *stay = stays_add(stays, (uint64_t)id, sqlite3_column_double(rows, 1),
                                      sqlite3_column_double(rows, 2));
        if (!stay)
            continue;

        sqlite3_stmt *job = sql_query(sql, "SELECT name, user FROM jobs WHERE id = ?", "i", id);
        if (sql_next(sql, job))
            stays_name(stays, stay, sql_text(job, 0), sql_text(job, 1));
    }
}
