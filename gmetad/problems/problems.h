/* What is wrong now. A problem is logged when it begins and when it ends, and is shown meanwhile.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Embedded in whatever can go wrong. Start it zeroed. */
struct problem {
    char *text; /* NULL while all is well */
    bool logged;
    double quiet_until;
    struct problem *prev, *next;
};

struct problems {
    struct problem *first;
};

/* For a problem that stands, this only renews the text. */
void problem_raise(struct problems *problems, struct problem *problem, const char *format, ...)
    PRINTF_LIKE(3);

/* Logs the message if the problem stood. */
void problem_clear(struct problems *problems, struct problem *problem, const char *format, ...)
    PRINTF_LIKE(3);

/* Silently, for an owner that goes away. */
void problem_forget(struct problems *problems, struct problem *problem);
