#include "control/job/outcome.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/size.h"

bool task_succeeded(enum task_outcome outcome, uint32_t code)
{
    return outcome == TASK_EXITED && code == 0;
}

bool task_was_requeued(enum task_outcome outcome)
{
    return outcome == TASK_GAVE_WAY || outcome == TASK_MOVED;
}

const char *task_outcome_text(enum task_outcome outcome, uint32_t code,
                              char text[TASK_OUTCOME_TEXT_SIZE])
{
    const size_t size = TASK_OUTCOME_TEXT_SIZE;

    switch (outcome) {
    case TASK_EXITED:
        snprintf(text, size, "exit code %u", code);
        break;
    case TASK_SIGNALLED:
        snprintf(text, size, "signal %u (%s)", code, strsignal((int)code));
        break;
    case TASK_TIMED_OUT:
        snprintf(text, size, "time limit");
        break;
    case TASK_CPU_LIMIT:
        snprintf(text, size, "CPU time limit");
        break;
    case TASK_OUT_OF_MEMORY:
        snprintf(text, size, "out of memory");
        break;
    case TASK_NOT_STARTED:
        snprintf(text, size, "could not start: %s",
                 code == ENODEV ? "its node turned it down" : strerror((int)code));
        break;
    case TASK_NODE_LOST:
        snprintf(text, size, "node lost");
        break;
    case TASK_KILLS_WORKERS:
        snprintf(text, size, "given up: workers keep dying under it");
        break;
    case TASK_CANCELLED:
        snprintf(text, size, "cancelled");
        break;
    case TASK_OUTPUT_LOST:
        snprintf(text, size, "output not kept: %s",
                 code == EDQUOT  ? "over the job's quota"
                 : code == EFBIG ? "over its user's cap"
                                 : strerror((int)code));
        break;
    case TASK_GAVE_WAY:
        snprintf(text, size, "gave way: its node ran short of memory");
        break;
    case TASK_MOVED:
        snprintf(text, size, "moved to another node");
        break;
    case TASK_ABORTED:
        snprintf(text, size, "ended by MPI's launcher");
        break;
    case TASK_SKIPPED:
        snprintf(text, size, "not run: the task that it comes after did not succeed");
        break;
    default:
        snprintf(text, size, "unknown");
    }
    return text;
}

const char *task_memory_text(enum task_outcome outcome, uint64_t peak, uint64_t limit,
                             bool may_rerun, char text[TASK_OUTCOME_TEXT_SIZE])
{
    const size_t size = TASK_OUTCOME_TEXT_SIZE;
    char reached[SIZE_TEXT_SIZE], allowed[SIZE_TEXT_SIZE];

    text_size((double)peak, reached);
    text_size((double)limit, allowed);
    if (outcome == TASK_GAVE_WAY && peak > 0)
        snprintf(text, size, "it had reached %s", reached);
    else if (outcome != TASK_OUT_OF_MEMORY || (peak == 0 && limit == 0))
        text[0] = '\0';
    else if (peak == 0)
        snprintf(text, size, "its --mem is %s", allowed);
    else if (limit > 0)
        snprintf(text, size, "it had reached %s, and its --mem is %s", reached, allowed);
    else
        snprintf(text, size, "it had reached %s, and %s", reached,
                 may_rerun ? "no node could hold it" : "its node ran short");
    return text;
}

const char *job_state_name(enum job_state state)
{
    static const char *const names[] = {"waiting", "running",   "done",
                                        "failed",  "cancelled", "unrunnable"};

    return state < sizeof names / sizeof *names ? names[state] : "unknown";
}

int job_state_named(const char *name)
{
    for (int state = JOB_WAITING; state <= JOB_UNRUNNABLE; state++)
        if (strcmp(name, job_state_name(state)) == 0)
            return state;
    return -1;
}
