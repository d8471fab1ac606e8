#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <syslog.h>

#include "base/clock.h"

enum { FIRST_PAUSE = 60, LONGEST_PAUSE = 3600 };

/* A process has one log, so this is the one piece of global state. */
static struct {
    const char *name;
    bool syslog;
    bool debug;
} destination = {.name = "vagus"};

void log_open(const char *name)
{
    destination.name = name;
}

void log_to_syslog(void)
{
    openlog(destination.name, LOG_PID, LOG_DAEMON);
    destination.syslog = true;
}

void log_set_debug(bool on)
{
    destination.debug = on;
}

__attribute__((format(printf, 3, 0))) static void emit(int priority, unsigned long repeats,
                                                       const char *format, va_list arguments)
{
    int saved_errno = errno;
    char text[2048];
    char suffix[48] = "";

    vsnprintf(text, sizeof text, format, arguments);
    for (char *byte = text; *byte; byte++)
        if ((unsigned char)*byte < ' ' || *byte == 0x7f)
            *byte = '?';
    if (repeats > 0)
        snprintf(suffix, sizeof suffix, " (and %lu times more)", repeats);

    if (destination.syslog)
        syslog(priority, "%s%s", text, suffix);
    else
        fprintf(stderr, "%s: %s%s%s\n", destination.name,
                priority == LOG_WARNING ? "warning: " : "", text, suffix);
    errno = saved_errno;
}

#define EMIT(priority, repeats, format)             \
    do {                                            \
        va_list arguments;                          \
        va_start(arguments, format);                \
        emit(priority, repeats, format, arguments); \
        va_end(arguments);                          \
    } while (0)

void log_error(const char *format, ...)
{
    EMIT(LOG_ERR, 0, format);
}

void log_warning(const char *format, ...)
{
    EMIT(LOG_WARNING, 0, format);
}

void log_info(const char *format, ...)
{
    EMIT(LOG_INFO, 0, format);
}

void log_debug(const char *format, ...)
{
    if (destination.debug)
        EMIT(LOG_DEBUG, 0, format);
}

void log_complain(struct complaint *complaint, const char *format, ...)
{
    double now = clock_monotonic();

    if (now < complaint->quiet_until) {
        complaint->skipped++;
        return;
    }
    EMIT(LOG_WARNING, complaint->skipped, format);
    complaint->skipped = 0;
    complaint->pause = complaint->pause > 0 ? 2 * complaint->pause : FIRST_PAUSE;
    if (complaint->pause > LONGEST_PAUSE)
        complaint->pause = LONGEST_PAUSE;
    complaint->quiet_until = now + complaint->pause;
}

void log_recovered(struct complaint *complaint, const char *format, ...)
{
    if (complaint->pause > 0)
        EMIT(LOG_INFO, 0, format);
    *complaint = (struct complaint){0};
}
