#include "listing/text.h"

#include <math.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>

#include "base/clock.h"

enum { DAY = 24 * 3600 };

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
