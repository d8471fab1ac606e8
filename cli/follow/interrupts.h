/* Ctrl-C, SIGTERM and the hang-up, noted for a loop to act on. They cut a blocked write short.
 * One that was ignored at the start, as under nohup, stays ignored. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Also ignores SIGPIPE. Returns a descriptor that is readable while a signal is pending. */
int interrupts_catch(struct error *error);

/* Call it after interrupts_catch. This signal is caught even if it was ignored. */
void interrupts_catch_also(int number);

/* Lets Ctrl-C, SIGTERM and the hang-up end the process again. */
void interrupts_release(void);

bool interrupts_are_pending(void);

/* The next signal that has come, or 0. */
int interrupts_take(void);

/* Ends the process by the signal, so that a shell's loop stops too. */
_Noreturn void interrupts_die_of(int number);
