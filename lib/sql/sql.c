#include "sql/sql.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>

#include "base/file.h"

enum { BUSY_MILLISECONDS = 10000 };

void sql_fail(struct sql *sql, const char *why)
{
    if (!sql->failed)
        error_set(&sql->error, EIO, "%s", why);
    sql->failed = true;
}

static bool check(struct sql *sql, int status)
{
    if (status != SQLITE_OK)
        sql_fail(sql, status == sqlite3_errcode(sql->database) ? sqlite3_errmsg(sql->database)
                                                               : sqlite3_errstr(status));
    return !sql->failed;
}

void sql_open(struct sql *sql, const char *path, bool writable)
{
    if (check(sql, sqlite3_open_v2(path, &sql->database,
                                   (writable ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY) |
                                       SQLITE_OPEN_NOMUTEX,
                                   NULL)))
        sqlite3_busy_timeout(sql->database, BUSY_MILLISECONDS);
}

/* SQLite gives its other files the same mode. */
void sql_open_private(struct sql *sql, const char *path)
{
    file_close(open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    sql_open(sql, path, true);
}

void sql_close(struct sql *sql)
{
    ARRAY_EACH (statement, &sql->statements)
        sqlite3_finalize(statement->prepared);
    array_release(&sql->statements);
    sqlite3_close(sql->database);
    sql->database = NULL;
}

void sql_script(struct sql *sql, const char *text)
{
    if (!sql->failed)
        check(sql, sqlite3_exec(sql->database, text, NULL, NULL, NULL));
}

static sqlite3_stmt *prepare(struct sql *sql, const char *text)
{
    struct sql_statement added = {.text = text};

    ARRAY_EACH (statement, &sql->statements) {
        if (statement->text == text) {
            sqlite3_reset(statement->prepared);
            return statement->prepared;
        }
    }
    if (check(sql, sqlite3_prepare_v2(sql->database, text, -1, &added.prepared, NULL)) &&
        check(sql, array_push(&sql->statements, added) < 0 ? SQLITE_NOMEM : SQLITE_OK))
        return added.prepared;
    sqlite3_finalize(added.prepared);
    return NULL;
}

sqlite3_stmt *sql_query(struct sql *sql, const char *text, const char *types, ...)
{
    sqlite3_stmt *statement = sql->failed ? NULL : prepare(sql, text);
    va_list arguments;

    va_start(arguments, types);
    for (int at = 1; statement && types[at - 1]; at++) {
        const void *bytes;

        switch (types[at - 1]) {
        case 'i':
            check(sql, sqlite3_bind_int64(statement, at, va_arg(arguments, int64_t)));
            break;
        case 'd':
            check(sql, sqlite3_bind_double(statement, at, va_arg(arguments, double)));
            break;
        case 't':
            check(sql, sqlite3_bind_text(statement, at, va_arg(arguments, const char *), -1, NULL));
            break;
        default:
            bytes = va_arg(arguments, const void *);
            check(sql, sqlite3_bind_blob64(statement, at, bytes, va_arg(arguments, size_t), NULL));
        }
    }
    va_end(arguments);
    return statement;
}

bool sql_next(struct sql *sql, sqlite3_stmt *rows)
{
    int status = sql->failed ? SQLITE_DONE : sqlite3_step(rows);

    if (status != SQLITE_ROW && status != SQLITE_DONE)
        check(sql, status);
    return status == SQLITE_ROW;
}

const char *sql_text(sqlite3_stmt *row, int column)
{
    const unsigned char *text = sqlite3_column_text(row, column);

    return text ? (const char *)text : "";
}

int64_t sql_integer(struct sql *sql, sqlite3_stmt *rows)
{
    int64_t value = sql_next(sql, rows) ? sqlite3_column_int64(rows, 0) : 0;

    sqlite3_reset(rows);
    return value;
}

int sql_finish(struct sql *sql, struct error *error)
{
    ARRAY_EACH (statement, &sql->statements)
        sqlite3_reset(statement->prepared);
    if (sql->database && !sqlite3_get_autocommit(sql->database))
        sql_script(sql, "COMMIT");
    if (!sql->failed)
        return 0;
    if (sql->database)
        sqlite3_exec(sql->database, "ROLLBACK", NULL, NULL, NULL);
    sql->failed = false;
    return error_set(error, EIO, "%s", sql->error.text);
}
