#include "base/size.h"

#include <stdio.h>

const char *text_size(double bytes, char text[SIZE_TEXT_SIZE])
{
    static const char *const units[] = {"", "K", "M", "G", "T", "P", "E"};
    size_t unit = 0;

    for (; bytes >= 1024 && unit + 1 < sizeof units / sizeof *units; unit++)
        bytes /= 1024;
    snprintf(text, SIZE_TEXT_SIZE, "%.*f%s", unit > 0 && bytes < 9.95, bytes, units[unit]);
    return text;
}
