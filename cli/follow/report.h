/* What is said about failed tasks, and about how a job has ended. */
#pragma once

#include "control/client/job.h"
#include "follow/screen.h"

/* Set the first member, and zero the rest. */
struct report {
    struct screen *screen;
    uint32_t plain_failures;
    struct pack command;
};

void report_release(struct report *report);

/* The shell code that the task ran, until the next call. */
const char *report_command(struct report *report, const Pb__JobSpec *spec,
                           const struct client_result *result);

void report_failure(struct report *report, const struct client *client,
                    const struct client_result *result);

/* Says nothing of a job that went well. */
void report_end(struct report *report, uint64_t job, const struct client_end *end);

int report_exit_status(const struct client_end *end);

/* How the task ended, with the amounts if it ran out of memory. */
enum { REPORT_OUTCOME_SIZE = 512 };
const char *report_outcome(const struct client *client, const struct client_result *result,
                           char text[REPORT_OUTCOME_SIZE]);
