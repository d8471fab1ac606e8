/* A row's values, as Slurm writes them. */
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "batch/slurm.h"
#include "slurm/rows.h"

static const char *const STATES[SLURM_STATES][2] = {[PENDING] = {"PENDING", "PD"},
                                                    [RUNNING] = {"RUNNING", "R"},
                                                    [COMPLETED] = {"COMPLETED", "CD"},
                                                    [FAILED] = {"FAILED", "F"},
                                                    [CANCELLED] = {"CANCELLED", "CA"},
                                                    [TIMEOUT] = {"TIMEOUT", "TO"},
                                                    [OUT_OF_MEMORY] = {"OUT_OF_MEMORY", "OOM"},
                                                    [NODE_FAIL] = {"NODE_FAIL", "NF"}};

const char *slurm_state_name(enum slurm_state state)
{
    return STATES[state][0];
}

const char *slurm_state_code(enum slurm_state state)
{
    return STATES[state][1];
}

const char *row_partition(const struct slurm_row *row)
{
    const char *named = json_get_text(row->job, "partition");

    return named[0] ? named : SLURM_WHOLE_PARTITION;
}

static json_t *moment(double seconds, const char *otherwise)
{
    time_t whole = seconds > 0 && seconds < 1e11 ? (time_t)seconds : 0;
    struct tm parts;
    char text[32];

    if (whole == 0 || !localtime_r(&whole, &parts))
        return json_string(otherwise);
    strftime(text, sizeof text, "%Y-%m-%dT%H:%M:%S", &parts);
    return json_string(text);
}

/* squeue leaves out hours that are 0, and sacct does not. */
static json_t *span(double seconds, bool is_short)
{
    if (!(seconds < 1e11))
        return json_string("UNLIMITED");

    long whole = (long)fmax(seconds, 0), hours = whole / 3600 % 24, minutes = whole / 60 % 60;
    if (whole >= 86400)
        return json_sprintf("%ld-%02ld:%02ld:%02ld", whole / 86400, hours, minutes, whole % 60);
    if (is_short && hours == 0)
        return json_sprintf("%ld:%02ld", minutes, whole % 60);
    return json_sprintf("%0*ld:%02ld:%02ld", is_short ? 1 : 2, hours, minutes, whole % 60);
}

static json_t *cpu_time(double seconds)
{
    long milliseconds = (long)(seconds * 1000);

    if (seconds >= 3600 || milliseconds == 0)
        return span(seconds, false);
    return json_sprintf("%02ld:%02ld.%03ld", milliseconds / 60000, milliseconds / 1000 % 60,
                        milliseconds % 1000);
}

static json_t *memory_of_node(const struct slurm_row *row)
{
    double ranks = row->cpus / fmax(json_get_number(row->job, "cpus"), 1);
    double mebibytes =
        ceil(json_get_number(row->job, "memory") * ceil(ranks / row->node_count) / (1 << 20));

    if (mebibytes == 0)
        return json_string("0");
    return fmod(mebibytes, 1024) == 0 ? json_sprintf("%.0fG", mebibytes / 1024)
                                      : json_sprintf("%.0fM", mebibytes);
}

static const char *reason_of(const struct slurm_row *row)
{
    static const char *const by_hindrance[][2] = {{"owner", "JobHeldUser"},
                                                  {"administrator", "JobHeldAdmin"},
                                                  {"dependency", "Dependency"},
                                                  {"begin", "BeginTime"}};
    static const char *const by_state[SLURM_STATES] = {[PENDING] = "Resources",
                                                       [FAILED] = "NonZeroExitCode",
                                                       [TIMEOUT] = "TimeLimit",
                                                       [OUT_OF_MEMORY] = "OutOfMemory",
                                                       [NODE_FAIL] = "NodeDown"};

    for (size_t i = 0; row->start == 0 && i < sizeof by_hindrance / sizeof *by_hindrance; i++)
        if (strcmp(json_get_text(row->job, "hindrance"), by_hindrance[i][0]) == 0)
            return by_hindrance[i][1];
    if (row->state == PENDING &&
        json_get_number(row->job, "running") >= json_get_number(row->job, "most_running"))
        return "JobArrayTaskLimit";
    if (row->state == FAILED && row->start == 0)
        return "BadConstraints";
    return by_state[row->state] ? by_state[row->state] : "None";
}

json_t *row_texts(const struct slurm_row *row)
{
    const json_t *job = row->job;
    const char *tasks = row->tasks ? row->tasks : "N/A", *reason = reason_of(row);
    const char *comment = json_get_text(job, "comment");
    double limit = json_get_number(job, "time_limit");
    double end = row->state <= RUNNING ? 0
                 : row->start > 0      ? row->start + row->seconds
                                       : json_get_number(job, "ended");
    bool shows_reason = row->state == PENDING || row->state == FAILED || row->state >= TIMEOUT;

    /* clang-format off */
    const struct { const char *key; json_t *text; } texts[] = {
        {"id", json_sprintf("%" PRIu64 "%s%s", row->id, row->tasks ? "_" : "", row->tasks ? tasks : "")},
        {"job", json_sprintf("%" PRIu64, row->id)},
        {"task", json_stringn(tasks + (*tasks == '['), strlen(tasks) - (*tasks == '[' ? 2 : 0))},
        {"name", json_string(json_get_text(job, "name"))},
        {"user", json_string(json_get_text(job, "user"))},
        {"folder", json_string(json_get_text(job, "folder"))},
        {"comment", json_string(comment)},
        {"comment or null", json_string(comment[0] ? comment : "(null)")},
        {"null", json_string("(null)")},
        {"partition", json_string(row_partition(row))},
        {"priority", json_sprintf("%.0f", json_get_number(job, "priority"))},
        {"state", json_string(slurm_state_name(row->state))},
        {"state code", json_string(slurm_state_code(row->state))},
        {"exit code", json_sprintf("%d:%d", row->exit_code, row->signal)},
        {"reason", json_string(reason)},
        {"nodes", json_string(row->nodes)},
        {"nodes or none", json_string(row->nodes[0] ? row->nodes : "None assigned")},
        {"nodes or reason", shows_reason ? json_sprintf("(%s)", reason) : json_string(row->nodes)},
        {"node count", json_sprintf("%u", row->node_count)},
        {"cpus", json_sprintf("%u", row->cpus)},
        {"memory", memory_of_node(row)},
        {"peak memory", json_sprintf("%.0fK", row->peak_memory / 1024)},
        {"submitted", moment(json_get_number(job, "submitted"), "Unknown")},
        {"start", moment(row->start, row->state == PENDING ? "Unknown" : "None")},
        {"start or N/A", moment(row->start, "N/A")},
        {"end", moment(end, "Unknown")},
        {"expected end", row->state == RUNNING ? moment(row->start + limit, "NONE") : moment(end, "N/A")},
        {"elapsed", span(row->seconds, false)},
        {"short elapsed", span(row->seconds, true)},
        {"seconds", json_sprintf("%.0f", floor(row->seconds))},
        {"limit", span(limit, false)},
        {"short limit", span(limit, true)},
        {"time left", span(limit - floor(row->seconds), true)},
        {"slot time", span(floor(row->seconds) * row->cpus, false)},
        {"cpu time", cpu_time(row->cpu_seconds)},
    };
    /* clang-format on */
    json_t *object = json_object();

    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        json_object_set_new(object, texts[i].key, texts[i].text);
    return object;
}
