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

/* If the problem is already raised, this only updates the text. */
void problem_raise(struct problems *problems, struct problem *problem, const char *format, ...)
    PRINTF_LIKE(3);

/* Logs the message if the problem was raised. */
void problem_clear(struct problems *problems, struct problem *problem, const char *format, ...)
    PRINTF_LIKE(3);

/* Clears it without logging, for an owner that is being destroyed. */
void problem_forget(struct problems *problems, struct problem *problem);
