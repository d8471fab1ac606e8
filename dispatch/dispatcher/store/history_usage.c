/* A job's attempts are summed in blocks as they are stored, in a row for each block and node. A
 * report reads those rows, and single attempts only of the blocks that straddle an end of its
 * period. `first` is the position of a block's first attempt, and `started` and `ended` are of the
 * whole block. */
#include "dispatcher/store/history.h"

enum { BLOCK_ATTEMPTS = 4096 };

enum column { JOB, FIRST, NODE, STARTED, ENDED, USER, NAME, FIGURES };

static void add_block(struct sql *sql, const struct job *job, size_t first)
{
    struct usage_report report = {.period = ALL_TIME, .by[USAGE_NODE] = true};
    double started = INFINITY, ended = -INFINITY;

    for (size_t at = first; at < job->tasks.records.count && at < first + BLOCK_ATTEMPTS; at++) {
        const struct record *record = &job->tasks.records.items[at];

        usage_report_add_record(&report, job, record);
        started = fmin(started, record->start);
        ended = fmax(ended, record->start + record->seconds);
    }
    if (report.failure)
        sql_fail(sql, "out of memory");
    for (const struct usage_row *row = report.rows; row; row = row->hh.next) {
        const struct usage *sum = &row->sum.usage;

        sql_run(sql, "INSERT INTO usage VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
                "iitddttddddddddddddddd", (int64_t)job->id, (int64_t)first, row->keys[USAGE_NODE],
                started, ended, job->user->name, job->name, sum->attempts, sum->failed, sum->timed,
                sum->measured, sum->slot_seconds, sum->cpu_seconds, sum->wait_seconds,
                sum->rated_slot_seconds, sum->rated_cpu_seconds, sum->read_bytes,
                sum->written_bytes, sum->peak_memory, sum->gpu_held_seconds, sum->gpu_seconds,
                sum->peak_gpu_memory);
    }
    usage_report_clear(&report);
}

void history_add_usage(struct sql *sql, const struct job *job)
{
    for (size_t first = 0; first < job->tasks.records.count; first += BLOCK_ATTEMPTS)
        add_block(sql, job, first);
}

static struct usage usage_of_row(sqlite3_stmt *row)
{
    return (struct usage){.attempts = sqlite3_column_double(row, FIGURES),
                          .failed = sqlite3_column_double(row, FIGURES + 1),
                          .timed = sqlite3_column_double(row, FIGURES + 2),
                          .measured = sqlite3_column_double(row, FIGURES + 3),
                          .slot_seconds = sqlite3_column_double(row, FIGURES + 4),
                          .cpu_seconds = sqlite3_column_double(row, FIGURES + 5),
                          .wait_seconds = sqlite3_column_double(row, FIGURES + 6),
                          .rated_slot_seconds = sqlite3_column_double(row, FIGURES + 7),
                          .rated_cpu_seconds = sqlite3_column_double(row, FIGURES + 8),
                          .read_bytes = sqlite3_column_double(row, FIGURES + 9),
                          .written_bytes = sqlite3_column_double(row, FIGURES + 10),
                          .peak_memory = sqlite3_column_double(row, FIGURES + 11),
                          .gpu_held_seconds = sqlite3_column_double(row, FIGURES + 12),
                          .gpu_seconds = sqlite3_column_double(row, FIGURES + 13),
                          .peak_gpu_memory = sqlite3_column_double(row, FIGURES + 14)};
}

static void report_attempts(struct sql *sql, sqlite3_stmt *block, struct usage_report *report)
{
    const char *keys[] = {sql_text(block, USER), sql_text(block, NAME), NULL};
    int64_t job = sqlite3_column_int64(block, JOB), first = sqlite3_column_int64(block, FIRST);
    struct arena arena = {0};
    struct usage usage;

    if (!usage_report_wants(report, keys))
        return;

    sqlite3_stmt *rows = sql_query(sql,
                                   "SELECT event FROM attempts WHERE job = ? AND position >= ?"
                                   "  AND position < ? AND ended >= ? AND started < ?",
                                   "iiidd", job, first, first + BLOCK_ATTEMPTS,
                                   report->period.since, report->period.until);
    for (; sql_next(sql, rows); arena_reset(&arena)) {
        const Pb__Event *event = history_unpack(sql, rows, 0, &pb__event__descriptor, &arena);
        if (!event || event->kind_case != PB__EVENT__KIND_RECORD || !event->node[0])
            continue;

        struct record record = record_of(event);
        keys[USAGE_NODE] = event->node;
        if (usage_of_record(&record, report->period, &usage))
            usage_report_add(report, (uint64_t)job, keys, &usage);
    }
    arena_release(&arena);
}

void history_report_usage(struct sql *sql, const id_list *counted, struct usage_report *report)
{
    struct period period = report->period;
    sqlite3_stmt *rows = sql_query(
        sql, "SELECT * FROM usage WHERE ended >= ? AND started < ? ORDER BY job DESC, first DESC",
        "dd", period.since, period.until);
    uint64_t read_job = 0; /* the latest block whose attempts were read */
    int64_t read_first = 0;
    size_t passed = 0;

    while (!report->failure && sql_next(sql, rows)) {
        uint64_t job = (uint64_t)sqlite3_column_int64(rows, JOB);
        int64_t first = sqlite3_column_int64(rows, FIRST);

        while (passed < counted->count && counted->items[passed] > job)
            passed++;
        if ((passed < counted->count && counted->items[passed] == job) ||
            (job == read_job && first == read_first))
            continue;
        if (sqlite3_column_double(rows, STARTED) >= period.since &&
            sqlite3_column_double(rows, ENDED) < period.until) {
            const char *keys[] = {sql_text(rows, USER), sql_text(rows, NAME), sql_text(rows, NODE)};
            struct usage usage = usage_of_row(rows);

            usage_report_add(report, job, keys, &usage);
        } else {
            report_attempts(sql, rows, report);
            read_job = job;
            read_first = first;
        }
    }
}
