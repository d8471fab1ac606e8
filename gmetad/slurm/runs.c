#include "slurm/runs.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "base/parse.h"
#include "base/text.h"
#include "control/job/outcome.h"

/* Both commands print these first. */
enum field {
    NUMBER,
    JOB,
    USER,
    PARTITION,
    STATE,
    REASON,
    SUBMITTED,
    STARTED,
    ENDED,
    TIME_LIMIT,
    CPUS,
    NODE_COUNT,
    RESOURCES,
    NODES,
    STATUS,
    NAME,
    COMMAND,
    FOLDER,
    COMMON_FIELDS
};
enum { TASKS = COMMON_FIELDS, RESTARTS, PER_NODE, PER_JOB, SQUEUE_FIELD_COUNT };
enum { CPU_TIME = COMMON_FIELDS, RESOURCES_USED, SACCT_FIELD_COUNT };

enum { LONGEST_NAME = 255, LONGEST_COMMAND = 4096 };

/* Any other state is one of the ways to wait. */
static const struct state {
    const char *name;
    enum run_stage stage;
    const char *reason; /* NULL to go by the exit status */
} STATES[] = {
    {"RUNNING", RUN_RUNNING, ""},
    {"COMPLETING", RUN_RUNNING, ""},
    {"RESIZING", RUN_RUNNING, ""},
    {"SIGNALING", RUN_RUNNING, ""},
    {"STAGE_OUT", RUN_RUNNING, ""},
    {"CONFIGURING", RUN_RUNNING, "its nodes are starting"},
    {"SUSPENDED", RUN_RUNNING, "it is suspended"},
    {"STOPPED", RUN_RUNNING, "it is stopped"},
    {"COMPLETED", RUN_SUCCEEDED, NULL},
    {"FAILED", RUN_FAILED, NULL},
    {"TIMEOUT", RUN_FAILED, "time limit"},
    {"DEADLINE", RUN_FAILED, "deadline"},
    {"OUT_OF_MEMORY", RUN_FAILED, "out of memory"},
    {"NODE_FAIL", RUN_FAILED, "node lost"},
    {"BOOT_FAIL", RUN_FAILED, "its nodes did not start"},
    {"CANCELLED", RUN_CANCELLED, "cancelled"},
    {"PREEMPTED", RUN_CANCELLED, "preempted"},
    {"REVOKED", RUN_CANCELLED, "it ran on another cluster"},
};

static const char *const REASONS[][2] = {
    {"None", "Slurm has not yet looked at it"},
    {"Resources", "it waits for nodes to come free"},
    {"Priority", "jobs of a higher priority go first"},
    {"Dependency", "it comes after another job"},
    {"DependencyNeverSatisfied", "a job that it comes after ended the wrong way"},
    {"BeginTime", "its time to begin has not come"},
    {"JobHeldUser", "it is held by its user"},
    {"JobHeldAdmin", "it is held by an administrator"},
    {"JobArrayTaskLimit", "it may run no more tasks at once"},
};

/* ---- Fields ---- */

/* Slurm has words for what is not there: N/A, None, Unknown. */
static double number_of(const char *text)
{
    return *text && strlen(text) < 16 && !text[strspn(text, "0123456789")] ? strtod(text, NULL)
                                                                           : NAN;
}

/* "00:05:00", "1-02:00:00", and "00:01.250" for CPU time. */
static double seconds_of(char *text)
{
    char *point = strchr(text, '.');
    double fraction = point ? strtod(point, NULL) : 0;

    if (point)
        *point = '\0';

    double seconds = parse_slurm_time(text);
    return seconds < 0 ? NAN : seconds + fraction;
}

/* In a list such as "cpu=2,mem=200M,gres/gpu=1". */
static double amount_of(const char *list, const char *name)
{
    char text[32];
    uint64_t amount;

    for (const char *item = list; *item; item = strchrnul(item, ','), item += *item == ',')
        if (starts_with(item, name) && sscanf(item + strlen(name), "=%31[^,]", text) == 1)
            return parse_size(text, &amount, NULL) == 0 ? (double)amount : NAN;
    return NAN;
}

/* In a request such as "gres/gpu:a100:2", "gres:gpu=2" or "gres/gpu". */
static double gpus_asked(const char *request)
{
    const char *item = strstr(request, "gpu");

    if (!item)
        return NAN;

    const char *end = strchrnul(item, ','), *digits = end;
    while (digits[-1] >= '0' && digits[-1] <= '9')
        digits--;
    return digits < end && strchr(":=", digits[-1]) ? strtod(digits, NULL) : 1;
}

/* "7", or "1-19:2,40%4" for tasks that have not started. */
static void read_tasks(struct run *run, const char *text)
{
    enum { HIGHEST_TASK = INT32_MAX };
    char *end;

    run->count = 0;
    for (; *text >= '0' && *text <= '9'; text = end + (*end == ',')) {
        long long first = strtoll(text, &end, 10);
        long long last = *end == '-' ? strtoll(end + 1, &end, 10) : first;
        long long step = *end == ':' ? strtoll(end + 1, &end, 10) : 1;

        if (last < first || last > HIGHEST_TASK || step < 1)
            break;
        if (run->count == 0)
            run->task = first;
        run->count += (last - first) / step + 1;
    }
    run->count += run->count == 0;
}

/* "3:0" is an exit code and a signal. An older squeue prints the status as wait(2) gives it. */
static void say_status(struct run *run, const char *text)
{
    char *end;
    int code = (int)strtol(text, &end, 10), signal = WTERMSIG(code);

    if (*end == ':')
        signal = (int)strtol(end + 1, NULL, 10);
    else
        code = WEXITSTATUS(code);
    task_outcome_text(signal ? TASK_SIGNALLED : TASK_EXITED, (uint32_t)(signal ? signal : code),
                      run->reason);
}

static void say_why_it_waits(struct run *run, const char *reason)
{
    snprintf(run->reason, sizeof run->reason, "Slurm says %s", reason);
    for (size_t i = 0; i < sizeof REASONS / sizeof *REASONS; i++)
        if (strcmp(reason, REASONS[i][0]) == 0)
            snprintf(run->reason, sizeof run->reason, "%s", REASONS[i][1]);
}

static void read_state(struct run *run, char *const *fields)
{
    size_t length = strcspn(fields[STATE], " "); /* as in "CANCELLED by 1000" */

    for (const struct state *state = STATES; state < STATES + sizeof STATES / sizeof *STATES;
         state++) {
        if (strlen(state->name) != length || strncmp(fields[STATE], state->name, length) != 0)
            continue;
        run->stage = state->stage;
        if (state->reason)
            snprintf(run->reason, sizeof run->reason, "%s", state->reason);
        else
            say_status(run, fields[STATUS]);
        return;
    }
    /* To squeue, a job that was requeued waits. To sacct, its earlier run has ended. */
    if (run->accounted && strcmp(fields[STATE], "REQUEUED") == 0) {
        run->stage = RUN_REQUEUED;
        snprintf(run->reason, sizeof run->reason, "requeued");
    } else {
        say_why_it_waits(run, fields[REASON]);
    }
}

static const char *cut_at(char *text, size_t length)
{
    text[strnlen(text, length)] = '\0';
    return text;
}

/* ---- Rows ---- */

static int fail_as_strange(struct error *error)
{
    error_set(error, EPROTO, "its answer is not in the form that was asked for");
    return -1;
}

/* Returns 1 and moves `text` on, or 0 at its end. */
static int split_row(char **text, const char *mark, char **fields, size_t count,
                     struct error *error)
{
    if (!**text)
        return 0;
    for (size_t i = 0; i < count; i++) {
        char *end = strstr(fields[i] = *text, mark);

        if (!end)
            return fail_as_strange(error);
        *end = '\0';
        *text = end + strlen(mark);
    }
    return *(*text)++ == '\n' ? 1 : fail_as_strange(error);
}

static int read_run(struct run *run, char *const *fields, bool accounted, struct error *error)
{
    double number = number_of(fields[NUMBER]), submitted = number_of(fields[SUBMITTED]);

    if (isnan(number) || isnan(submitted))
        return fail_as_strange(error);
    *run = (struct run){.number = (int64_t)number,
                        .submitted = (int64_t)submitted,
                        .job = (int64_t)number,
                        .count = 1,
                        .user = cut_at(fields[USER], LONGEST_NAME),
                        .name = cut_at(fields[NAME], LONGEST_NAME),
                        .partition = cut_at(fields[PARTITION], LONGEST_NAME),
                        .command = strcmp(fields[COMMAND], "(null)")
                                       ? cut_at(fields[COMMAND], LONGEST_COMMAND)
                                       : "",
                        .folder = cut_at(fields[FOLDER], LONGEST_COMMAND),
                        .time_limit = seconds_of(fields[TIME_LIMIT]),
                        .cpus = number_of(fields[CPUS]),
                        .node_count = number_of(fields[NODE_COUNT]),
                        .memory = amount_of(fields[RESOURCES], "mem"),
                        .gpus = amount_of(fields[RESOURCES], "gres/gpu"),
                        .restarts = NAN,
                        .accounted = accounted,
                        .cpu_seconds = NAN,
                        .peak_memory = NAN};
    read_state(run, fields);

    /* Before a job starts or ends, Slurm gives estimates for those times. */
    bool has_started = run->stage != RUN_WAITING && fields[NODES][0] &&
                       strcmp(fields[NODES], "None assigned") != 0 &&
                       !isnan(number_of(fields[STARTED]));
    run->nodes = has_started ? fields[NODES] : "";
    run->started = has_started ? number_of(fields[STARTED]) : NAN;
    run->ended = run->stage > RUN_RUNNING
                     ? fmax(number_of(fields[ENDED]), fmax(run->started, submitted))
                     : NAN;
    return 0;
}

int runs_read_squeue(char *text, const char *mark, run_visitor *visit, void *context,
                     struct error *error)
{
    char *fields[SQUEUE_FIELD_COUNT];
    struct run run;
    int status;

    while ((status = split_row(&text, mark, fields, SQUEUE_FIELD_COUNT, error)) > 0) {
        if (read_run(&run, fields, false, error) < 0)
            return -1;
        if (number_of(fields[JOB]) > 0)
            run.job = (int64_t)number_of(fields[JOB]);
        read_tasks(&run, fields[TASKS]);
        run.restarts = number_of(fields[RESTARTS]);

        /* GPUs are among the resources only where Slurm accounts for them. */
        if (isnan(run.gpus))
            run.gpus =
                fmax(gpus_asked(fields[PER_NODE]) * run.node_count, gpus_asked(fields[PER_JOB]));
        visit(context, &run);
    }
    return status;
}

/* slurmdbd may hear of a job's steps first, and then makes up a record without a partition. */
static void pass_on(const struct run *run, run_visitor *visit, void *context)
{
    if (run->stage > RUN_RUNNING && run->partition[0])
        visit(context, run);
}

int runs_read_sacct(char *text, const char *mark, run_visitor *visit, void *context,
                    struct error *error)
{
    char *fields[SACCT_FIELD_COUNT];
    struct run run = {0};
    int status;

    while ((status = split_row(&text, mark, fields, SACCT_FIELD_COUNT, error)) > 0) {
        /* Steps follow their job, and only they have memory. */
        if (strchr(fields[NUMBER], '.')) {
            run.peak_memory = fmax(run.peak_memory, amount_of(fields[RESOURCES_USED], "mem"));
            continue;
        }
        pass_on(&run, visit, context);
        if (read_run(&run, fields, true, error) < 0)
            return -1;

        const char *tasks = strchr(fields[JOB], '_'); /* "3_7" or "3_[7-9]" */
        if (tasks) {
            run.job = strtoll(fields[JOB], NULL, 10);
            read_tasks(&run, tasks + 1 + (tasks[1] == '['));
        }

        /* Where Slurm does not gather usage, it reports zero for every job. */
        double cpu_seconds = seconds_of(fields[CPU_TIME]);
        run.cpu_seconds = cpu_seconds > 0 ? cpu_seconds : NAN;
    }
    if (status == 0)
        pass_on(&run, visit, context);
    return status;
}
