#include "job/outcome.h"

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
        return text;
    case TASK_SIGNALLED:
        snprintf(text, size, "signal %u (%s)", code, strsignal((int)code));
        return text;
    case TASK_TIMED_OUT:
        return "time limit";
    case TASK_CPU_LIMIT:
        return "CPU time limit";
    case TASK_OUT_OF_MEMORY:
        return "out of memory";
    case TASK_NOT_STARTED:
        snprintf(text, size, "could not start: %s", strerror((int)code));
        return text;
    case TASK_NODE_LOST:
        return "node lost";
    case TASK_KILLS_WORKERS:
        return "given up: workers keep dying under it";
    case TASK_CANCELLED:
        return "cancelled";
    case TASK_OUTPUT_LOST:
        snprintf(text, size, "output not kept: %s",
                 code == EDQUOT ? "over the job's quota" : strerror((int)code));
        return text;
    }
    return "unknown";
}

const char *job_state_name(enum job_state state)
{
    static const char *const names[] = {"waiting", "running",   "done",
                                        "failed",  "cancelled", "unrunnable"};

    return state < sizeof names / sizeof *names ? names[state] : "unknown";
}
