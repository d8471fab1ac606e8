/* What Slurm's jobs held and used in a period. As for our own, a run counts by the part of it that
 * falls into the period. */
#include "slurm/answers.h"

#include <errno.h>
#include <string.h>

#include "base/json.h"

enum { MOST_ROWS = 20000 };

/* clang-format off */
#define PARTS                                                                                      \
    "(SELECT *, (min(until, ifnull(?2, until)) - max(started, ifnull(?1, started))) AS held"       \
    "  FROM (SELECT *, " END " AS until FROM runs WHERE started < ifnull(?2, 1e18)"                \
    "    AND (ended IS NULL OR ended > ifnull(?1, 0))"                                             \
    "    AND (?3 IS NULL OR user = ?3) AND (?4 IS NULL OR name = ?4)) WHERE held >= 0)"
#define USED "sum(cpu_seconds * iif(until > started, 1.0 * held / (until - started), 1))"
#define RATED "total(held * cpus) FILTER (WHERE cpu_seconds NOT NULL)"
#define SUMS                                                                                       \
    "count(DISTINCT job) AS jobs, count(*) AS attempts,"                                           \
    "total(stage = " FAILED " AND until <= ifnull(?2, until)) AS failed,"                          \
    "total(cpu_seconds IS NULL) AS unmeasured, total(held * cpus) AS slot_seconds,"                \
    "round(" USED ", 3) AS cpu_seconds, round(" USED " / " RATED ", 3) AS efficiency,"             \
    "NULL AS wait_seconds, max(peak_memory) AS peak_memory, NULL AS read_bytes,"                   \
    "NULL AS written_bytes"
#define REPORT(keys)                                                                               \
    "SELECT " keys ", " SUMS " FROM " PARTS " GROUP BY " keys                                      \
    " ORDER BY slot_seconds DESC, " keys " LIMIT ?5"

static const struct grouping {
    const char *name, *statement;
    bool by_user, by_name;
} GROUPINGS[] = {
    {"user", REPORT("user"), true, false},
    {"name", REPORT("name"), false, true},
    {"user,name", REPORT("user, name"), true, true},
    {"name,user", REPORT("user, name"), true, true},
};

static const char TOTAL[] = "SELECT " SUMS " FROM " PARTS " LIMIT ?5";

static const char WASTEFUL[] =
    "SELECT job, name, user, round(" RATED " - " USED ", 3) AS idle_seconds, " SUMS " FROM " PARTS
    " GROUP BY job HAVING idle_seconds > 0 ORDER BY idle_seconds DESC LIMIT ?5";
/* clang-format on */

static json_t *list(struct sql *sql, const char *statement, const json_t *question, int64_t most)
{
    return describe_rows(sql, sql_query(sql, statement, "ddtti", json_get_number(question, "since"),
                                        json_get_number(question, "until"),
                                        question_text(question, "user"),
                                        question_text(question, "name"), most));
}

static const struct grouping *find_grouping(const json_t *question, struct error *error)
{
    const char *by = question_text(question, "by");

    if (question_text(question, "node")) {
        error_set(error, EINVAL, "node: Slurm does not tell what a job used on each node");
        return NULL;
    }
    for (size_t i = 0; i < sizeof GROUPINGS / sizeof *GROUPINGS; i++)
        if (strcasecmp(by ? by : "user", GROUPINGS[i].name) == 0)
            return &GROUPINGS[i];
    error_set(error, EINVAL, "by: Slurm's jobs go by user, name or both");
    return NULL;
}

json_t *answer_usage(struct sql *sql, const json_t *question, struct error *error)
{
    const struct grouping *by = find_grouping(question, error);
    int64_t wasteful = question_whole(question, "wasteful", 0);

    if (!by)
        return NULL;

    json_t *rows = list(sql, by->statement, question, MOST_ROWS + 1);
    if (json_array_size(rows) > MOST_ROWS) {
        json_decref(rows);
        error_set(error, E2BIG,
                  "the report would have over %d rows; narrow it to a user or a shorter period",
                  MOST_ROWS);
        return NULL;
    }

    json_t *totals = list(sql, TOTAL, question, 1);
    json_t *answer = json_pack("{so so s[s*s*] so sO so*}", "since",
                               json_of_number(json_get_number(question, "since")), "until",
                               json_of_number(json_get_number(question, "until")), "by",
                               by->by_user ? "user" : NULL, by->by_name ? "name" : NULL, "rows",
                               rows, "total", json_array_get(totals, 0), "wasteful",
                               wasteful ? list(sql, WASTEFUL, question, wasteful) : NULL);
    json_decref(totals);
    return answer;
}
