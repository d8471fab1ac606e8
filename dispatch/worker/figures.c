#include "worker/figures.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

const char *figures_reread(int file, char text[FIGURES_SIZE])
{
    ssize_t size = file < 0 ? 0 : pread(file, text, FIGURES_SIZE - 1, 0);

    text[size < 0 ? 0 : size] = '\0';
    return text;
}

const char *figures_read(int folder, const char *name, char text[FIGURES_SIZE])
{
    int file = openat(folder, name, O_RDONLY | O_CLOEXEC);

    figures_reread(file, text);
    file_close(file);
    return text;
}

const char *figures_find(const char *text, const char *label)
{
    for (const char *found = text; *found && (found = strstr(found, label)); found++)
        if (found == text || found[-1] == '\n')
            return found + strlen(label);
    return NULL;
}

double figures_number(const char *text, const char *label)
{
    const char *number = figures_find(text, label);

    return number ? strtod(number, NULL) : NAN;
}
