#include "slurm/poll.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/subprocess.h"
#include "slurm/ledger.h"

enum { COMMAND_SECONDS = 60, LARGEST_ANSWER = 256 << 20, MARK_SIZE = 16 };

/* slurmdbd learns of a job's end late: usually by seconds, and by much more after it was down. */
enum { USUAL_DELAY = 60, LONGEST_DELAY = 3600 };

enum { SHORTEST_PERIOD = 600 };

struct command {
    struct pack words;
    char mark[MARK_SIZE]; /* random, so that no job's name has it */
    struct subprocess process;
};

static void command_begin(struct command *command, const struct slurm_poll *poll, const char *name)
{
    uint64_t random = 0;

    (void)!getrandom(&random, sizeof random, 0);
    *command = (struct command){0};
    snprintf(command->mark, sizeof command->mark, "~%010" PRIx64, random >> 24);
    pack_format(&command->words, "%s%s", poll->programs, name);
}

static void command_release(struct command *command)
{
    pack_release(&command->words);
    subprocess_release(&command->process);
}

/* Variables such as SQUEUE_USERS would change the answer, so only those that find Slurm stay. */
static void add_environment(struct pack *environment)
{
    static const char *const kept[] = {"PATH", "LD_LIBRARY_PATH", "SLURM_CONF",
                                       "SLURM_CONF_SERVER"};

    string_list_add_all(environment, "SLURM_TIME_FORMAT=%s", "SLURM_BITSTR_LEN=0", "TZ=UTC0", NULL);
    for (size_t i = 0; i < sizeof kept / sizeof *kept; i++)
        if (getenv(kept[i]))
            pack_format(environment, "%s=%s", kept[i], getenv(kept[i]));
}

/* Returns what it printed. */
static char *command_run(struct command *command, struct error *error)
{
    struct pack environment = {0};

    add_environment(&environment);
    command->process = (struct subprocess){.words = string_list_of(&command->words),
                                           .environment = string_list_of(&environment),
                                           .seconds = COMMAND_SECONDS,
                                           .largest_output = LARGEST_ANSWER};

    int status = command->words.failed || environment.failed
                     ? error_no_memory(error)
                     : subprocess_succeed(&command->process, error);
    pack_release(&environment);
    return status < 0 ? NULL : (char *)command->process.output.data;
}

/* Keeps all that was added since ledger_begin, or after a failure none of it. */
static int finish(struct sql *sql, const struct slurm_poll *poll, int status, struct error *error)
{
    if (status < 0)
        sql_fail(sql, error->text);
    ledger_settle(sql, (int64_t)clock_wall() - poll->keep_seconds);
    if (sql_finish(sql, error) == 0)
        return 0;
    return status < 0 ? -1 : error_prefix(error, "cannot write %s/" LEDGER_FILE ": ", poll->folder);
}

/* ---- squeue ---- */

static void add_format(struct command *command)
{
    char fields[] = SQUEUE_FIELDS, *rest = fields;
    struct pack format = {0};

    for (const char *field; (field = strsep(&rest, ","));) {
        char item[64];

        snprintf(item, sizeof item, "%s:%s", field, command->mark);
        string_list_join(&format, item);
    }
    command->words.failed |= format.failed;
    if (!format.failed)
        pack_format(&command->words, "--Format=%s", (const char *)format.data);
    pack_release(&format);
}

static int read_queue(struct sql *sql, struct slurm_poll *poll, struct error *error)
{
    double began = clock_monotonic();
    struct command squeue;
    int status = -1;

    command_begin(&squeue, poll, "squeue");
    string_list_add_all(&squeue.words, "--noheader", "--all", "--states=all", NULL);
    add_format(&squeue);

    char *text = command_run(&squeue, error);
    poll->queue_seconds = clock_monotonic() - began;
    if (text) {
        ledger_begin(sql);
        status = runs_read_squeue(text, squeue.mark, ledger_add, sql, error);
        ledger_close_queue(sql, (int64_t)clock_wall());
        status = finish(sql, poll, status, error);
    }
    command_release(&squeue);
    return status;
}

/* ---- sacct ---- */

static void add_time(struct command *command, const char *option, time_t time)
{
    char text[32];

    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&time, &(struct tm){0}));
    pack_format(&command->words, "%s=%s", option, text);
}

/* Reads the runs that ended in `period`. Afterwards, the whole of `known` has been read. */
static int read_period(struct sql *sql, struct slurm_poll *poll, struct accounted period,
                       struct accounted known, struct error *error)
{
    struct command sacct;
    int status = -1;

    command_begin(&sacct, poll, "sacct");
    string_list_add_all(&sacct.words, "--noheader", "--allusers", "--duplicates", "--parsable",
                        "--noconvert", "--state=BF,CA,CD,DL,F,NF,OOM,PR,RQ,TO",
                        "--format=" SACCT_FIELDS, NULL);
    pack_format(&sacct.words, "--delimiter=%s", sacct.mark);
    add_time(&sacct, "--starttime", period.since);
    add_time(&sacct, "--endtime", period.until);

    char *text = command_run(&sacct, error);
    if (text) {
        ledger_begin(sql);
        status = runs_read_sacct(text, sacct.mark, ledger_add, sql, error);
        ledger_note_accounted(sql, known);
        status = finish(sql, poll, status, error);
    }
    command_release(&sacct);
    return status;
}

/* Goes on from where the last round stopped, and then reads one more period of the past. */
static int read_accounts(struct sql *sql, struct slurm_poll *poll, struct error *error)
{
    int64_t now = (int64_t)clock_wall(), oldest = now - poll->keep_seconds;
    struct accounted known = ledger_accounted(sql, now);
    int64_t since = MAX(MIN(known.until, now), oldest);
    int64_t awaited = ledger_first_unaccounted(sql, since - LONGEST_DELAY);

    known.until = MIN(since + poll->period, now);
    since = MIN(since - USUAL_DELAY, awaited ? awaited - 1 : since);
    if (read_period(sql, poll, (struct accounted){since, known.until}, known, error) < 0)
        return -1;
    if (known.since <= oldest)
        return 0;

    struct accounted past = {MAX(known.since - poll->period, oldest), known.since};
    known.since = past.since;
    return read_period(sql, poll, past, known, error);
}

/* At a busy site, sacct may time out on a long period. */
static void ask_sacct(struct sql *sql, struct slurm_poll *poll)
{
    struct error error;

    if (read_accounts(sql, poll, &error) == 0) {
        poll->period = MIN(poll->period + SHORTEST_PERIOD, SLURM_LONGEST_PERIOD);
    } else if (strstr(error.text, "accounting storage is disabled")) {
        poll->asks_sacct = false;
    } else {
        poll->period = MAX(poll->period / 2, SHORTEST_PERIOD);
        poll->accounts_failure = error;
    }
}

void slurm_poll_run(struct slurm_poll *poll)
{
    struct sql sql = {0};

    ledger_open(&sql, poll->folder);
    if (sql_finish(&sql, &poll->queue_failure) < 0) {
        error_prefix(&poll->queue_failure, "cannot open %s/" LEDGER_FILE ": ", poll->folder);
    } else if (read_queue(&sql, poll, &poll->queue_failure) < 0) {
        error_prefix(&poll->queue_failure, "squeue: ");
    } else if (poll->asks_sacct) {
        ask_sacct(&sql, poll);
    }
    sql_close(&sql);
}
