#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append(struct error *error, const char *text)
{
    size_t used = strlen(error->text);
    size_t size = strnlen(text, sizeof error->text - 1 - used);

    memcpy(error->text + used, text, size);
    error->text[used + size] = '\0';
}

int error_set(struct error *error, int code, const char *format, ...)
{
    if (error) {
        va_list arguments;

        va_start(arguments, format);
        vsnprintf(error->text, sizeof error->text, format, arguments);
        va_end(arguments);
    }
    errno = code;
    return -1;
}

int error_system(struct error *error, const char *format, ...)
{
    int code = errno;

    if (error) {
        char cause[128];
        va_list arguments;

        va_start(arguments, format);
        vsnprintf(error->text, sizeof error->text, format, arguments);
        va_end(arguments);
        append(error, ": ");
        append(error, strerror_r(code, cause, sizeof cause));
    }
    errno = code;
    return -1;
}

int error_prefix(struct error *error, const char *format, ...)
{
    int code = errno;

    if (error) {
        struct error cause = *error;
        va_list arguments;

        va_start(arguments, format);
        vsnprintf(error->text, sizeof error->text, format, arguments);
        va_end(arguments);
        append(error, cause.text);
    }
    errno = code;
    return -1;
}

int error_no_memory(struct error *error)
{
    return error_set(error, ENOMEM, "out of memory");
}
