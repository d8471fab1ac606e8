#include "follow/report.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "command/command.h"
#include "control/template/template.h"

/* With grep as the command, most of a million tasks may end in exit code 1. */
enum { MOST_PLAIN_FAILURES = 20, LONGEST_COMMAND = 200 };

void report_release(struct report *report)
{
    pack_release(&report->command);
}

const char *report_command(struct report *report, const Pb__JobSpec *spec,
                           const struct client_result *result)
{
    if (template_expand(spec, result->arguments, result->number, &report->command, NULL) < 0)
        return spec->command;
    return (const char *)report->command.data;
}

const char *report_outcome(const struct client *client, const struct client_result *result,
                           char text[REPORT_OUTCOME_SIZE])
{
    const Pb__JobSpec *spec = client_spec(client);
    bool may_rerun = job_kind_reruns(spec->kind, spec->flags);
    char outcome[TASK_OUTCOME_TEXT_SIZE], memory[TASK_OUTCOME_TEXT_SIZE];

    if (result->why_unfit[0]) {
        snprintf(text, REPORT_OUTCOME_SIZE, "could not start: %s", result->why_unfit);
        return text;
    }
    task_memory_text(result->outcome, result->peak_memory, spec->memory, may_rerun, memory);
    snprintf(text, REPORT_OUTCOME_SIZE, "%s%s%s",
             task_outcome_text(result->outcome, result->code, outcome), memory[0] ? ": " : "",
             memory);
    return text;
}

void report_failure(struct report *report, const struct client *client,
                    const struct client_result *result)
{
    uintmax_t job = client_job_id(client);
    char outcome[REPORT_OUTCOME_SIZE], attempts[48] = "";

    if (result->outcome == TASK_EXITED && report->plain_failures++ >= MOST_PLAIN_FAILURES) {
        if (report->plain_failures == MOST_PLAIN_FAILURES + 1)
            screen_say(report->screen, "further exit codes are not shown; --joblog has them all");
        return;
    }
    if (result->attempts > 1)
        snprintf(attempts, sizeof attempts, ", after %u attempts", result->attempts);

    const char *command = report_command(report, client_spec(client), result);
    screen_say(report->screen, "task %ju.%u failed%s%s (%s%s)%s%.*s%s", job, result->number,
               result->node[0] ? " on " : "", result->node, report_outcome(client, result, outcome),
               attempts, command[0] ? ": " : "", LONGEST_COMMAND, command,
               strlen(command) > LONGEST_COMMAND ? "..." : "");
}

void report_end(struct report *report, uint64_t job, const struct client_end *end)
{
    static const char *const verdicts[] = {[JOB_DONE] = "is done",
                                           [JOB_FAILED] = "failed",
                                           [JOB_CANCELLED] = "was cancelled",
                                           [JOB_UNRUNNABLE] = "cannot run"};
    char counts[96] = "", never_run[32] = "";

    if (end->state < JOB_DONE || end->state > JOB_UNRUNNABLE ||
        (end->state == JOB_DONE && !end->why[0]))
        return;
    if (end->never_run > 0)
        snprintf(never_run, sizeof never_run, ", %u not run", end->never_run);
    if (end->succeeded + end->failed > 0)
        snprintf(counts, sizeof counts, " (%u succeeded, %u failed%s)", end->succeeded, end->failed,
                 never_run);
    if (starts_with(end->why, "cancelled"))
        screen_say(report->screen, "job %ju was %s%s", (uintmax_t)job, end->why, counts);
    else
        screen_say(report->screen, "job %ju %s%s%s%s", (uintmax_t)job, verdicts[end->state],
                   end->why[0] ? ": " : "", end->why, counts);
}

int report_exit_status(const struct client_end *end)
{
    if (end->state == JOB_UNRUNNABLE)
        return EXIT_CANNOT_RUN;
    return end->state == JOB_FAILED || end->state == JOB_CANCELLED ? EXIT_TASK_FAILED : EXIT_DONE;
}
