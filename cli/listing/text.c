#include "listing/text.h"

#include <math.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>

#include "base/clock.h"

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR };

const char *text_duration(double seconds, char text[TEXT_SIZE])
{
    long whole = lround(fmin(fmax(seconds, 0), 1e9));

    if (seconds > 0 && seconds < 9.95)
        snprintf(text, TEXT_SIZE, "%.2gs", fmax(seconds, 0.001));
    else if (whole < MINUTE)
        snprintf(text, TEXT_SIZE, "%lds", whole);
    else if (whole < HOUR)
        snprintf(text, TEXT_SIZE, "%ldm%02lds", whole / MINUTE, whole % MINUTE);
    else if (whole < DAY)
        snprintf(text, TEXT_SIZE, "%ldh%02ldm", whole / HOUR, whole % HOUR / MINUTE);
    else
        snprintf(text, TEXT_SIZE, "%ldd%02ldh", whole / DAY, whole % DAY / HOUR);
    return text;
}

const char *text_size(double bytes, char text[TEXT_SIZE])
{
    static const char *const units[] = {"", "K", "M", "G", "T", "P", "E"};
    size_t unit = 0;

    for (; bytes >= 1024 && unit + 1 < sizeof units / sizeof *units; unit++)
        bytes /= 1024;
    snprintf(text, TEXT_SIZE, "%.*f%s", unit > 0 && bytes < 9.95, bytes, units[unit]);
    return text;
}

const char *text_time(double epoch_seconds, char text[TEXT_SIZE])
{
    time_t moment = (time_t)epoch_seconds;
    struct tm local = {0};

    localtime_r(&moment, &local);
    if (fabs(clock_wall() - epoch_seconds) < DAY)
        strftime(text, TEXT_SIZE, "%H:%M:%S", &local);
    else
        strftime(text, TEXT_SIZE, "%Y-%m-%d %H:%M", &local);
    return text;
}

unsigned text_terminal_width(int descriptor)
{
    struct winsize size;

    return ioctl(descriptor, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}
