#include "control/job/outcome.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

bool task_succeeded(enum task_outcome outcome, uint32_t code)
{
    return outcome == TASK_EXITED && code == 0;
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
        snprintf(text, size, "could not start: %s", strerror((int)code));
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
                 code == EDQUOT ? "over the job's quota" : code == EFBIG ? "over its user's cap" : strerror((int)code));
        break;
    default:
        snprintf(text, size, "unknown");
    }
    return text;
}

const char *job_state_name(enum job_state state)
{
    static const char *const names[] = {"waiting", "running",   "done",
                                        "failed",  "cancelled", "unrunnable"};

    return state < sizeof names / sizeof *names ? names[state] : "unknown";
}
