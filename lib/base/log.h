/* One line a message, on standard error or in syslog. For programs: libraries return errors.
 * Safe from any thread, keeps errno, and prints control bytes as '?', since names come from the
 * network. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Call before any thread starts. `name` begins each line, and must outlive the logging. */
void log_open(const char *name);
void log_to_syslog(void);
void log_set_debug(bool on);

void log_error(const char *format, ...) PRINTF_LIKE(1);
void log_warning(const char *format, ...) PRINTF_LIKE(1);
void log_info(const char *format, ...) PRINTF_LIKE(1);
void log_debug(const char *format, ...) PRINTF_LIKE(1);

/* A fault that may repeat without end. Start it zeroed; it belongs to one thread. */
struct complaint {
    double quiet_until;
    double pause;
    unsigned long skipped;
};

/* Warns at once, then after pauses that double from a minute to an hour. */
void log_complain(struct complaint *complaint, const char *format, ...) PRINTF_LIKE(2);

/* Says that the fault is over, if it was complained of. */
void log_recovered(struct complaint *complaint, const char *format, ...) PRINTF_LIKE(2);
