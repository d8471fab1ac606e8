/* SQLite with sticky failure: run all the statements, then look at `failed` once. It blocks, and
 * belongs to one thread at a time. */
#pragma once

#include <sqlite3.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"
#include "base/error.h"

struct sql_statement {
    const char *text;
    sqlite3_stmt *prepared;
};

/* Start it zeroed, and close it even after a failure. */
struct sql {
    sqlite3 *database;
    ARRAY(struct sql_statement) statements;
    bool failed;
    struct error error;
};

void sql_open(struct sql *sql, const char *path, bool writable);

/* For writing. If the file is missing, it is made so that only its owner can read it. */
void sql_open_private(struct sql *sql, const char *path);
void sql_close(struct sql *sql);

/* Any number of statements without parameters. */
void sql_script(struct sql *sql, const char *text);

/* `text` is static, so that it is prepared only once. A letter of `types` names each argument: i is
 * an int64_t, d a double, t a string or NULL, and b a pointer and a size_t. They must last until
 * the rows are read. */
sqlite3_stmt *sql_query(struct sql *sql, const char *text, const char *types, ...);

/* Whether there is another row. Rows may be left unread until sql_finish. */
bool sql_next(struct sql *sql, sqlite3_stmt *rows);

/* Of the present row; "" for NULL. */
const char *sql_text(sqlite3_stmt *row, int column);

/* The first column of the first row, or 0. */
int64_t sql_integer(struct sql *sql, sqlite3_stmt *rows);

/* For a statement without rows. */
#define sql_run(sql, ...) ((void)sql_next(sql, sql_query(sql, __VA_ARGS__)))

/* Records a failure outside SQLite. Only the first failure is kept. */
void sql_fail(struct sql *sql, const char *why);

/* Commits the transaction. After a failure it rolls back instead, and returns and clears that
 * failure. */
int sql_finish(struct sql *sql, struct error *error);
