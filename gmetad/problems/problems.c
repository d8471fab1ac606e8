#include "problems/problems.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/log.h"

/* A fault that comes and goes is logged at most this often. */
enum { QUIET_SECONDS = 60 };

void problem_raise(struct problems *problems, struct problem *problem, const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0)
        return;

    if (!problem->text)
        DL_APPEND(problems->first, problem);
    free(problem->text);
    problem->text = text;
    if (!problem->logged && clock_monotonic() >= problem->quiet_until) {
        log_warning("%s", text);
        problem->logged = true;
        problem->quiet_until = clock_monotonic() + QUIET_SECONDS;
    }
}

void problem_clear(struct problems *problems, struct problem *problem, const char *format, ...)
{
    if (problem->logged) {
        va_list arguments;
        char text[1024];

        va_start(arguments, format);
        vsnprintf(text, sizeof text, format, arguments);
        va_end(arguments);
        log_info("%s", text);
    }
    problem_forget(problems, problem);
}

void problem_forget(struct problems *problems, struct problem *problem)
{
    if (!problem->text)
        return;
    DL_DELETE(problems->first, problem);
    free(problem->text);
    problem->text = NULL;
    problem->logged = false;
}
