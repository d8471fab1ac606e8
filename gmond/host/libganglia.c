/* The functions of libganglia that modules call. */
#include "host/ganglia_abi.h"

#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"

enum { LARGEST_FILE = 64 << 20 };

#define SAY(how, format)             \
    do {                             \
        va_list arguments;           \
        va_start(arguments, format); \
        how(format, arguments);      \
        va_end(arguments);           \
    } while (0)

static int debug_level;

void debug_msg(const char *format, ...)
{
    if (debug_level > 0)
        SAY(vwarnx, format);
}

int get_debug_msg_level(void)
{
    return debug_level;
}

void set_debug_msg_level(int level)
{
    debug_level = level;
}

void err_msg(const char *format, ...)
{
    SAY(vwarnx, format);
}

void err_ret(const char *format, ...)
{
    SAY(vwarn, format);
}

void err_quit(const char *format, ...)
{
    SAY(vwarnx, format);
    exit(EXIT_FAILURE);
}

void err_sys(const char *format, ...)
{
    SAY(vwarn, format);
    exit(EXIT_FAILURE);
}

void err_dump(const char *format, ...)
{
    SAY(vwarn, format);
    abort();
}

char *skip_whitespace(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return (char *)text;
}

char *skip_token(const char *text)
{
    for (text = skip_whitespace(text); *text && !isspace((unsigned char)*text);)
        text++;
    return (char *)text;
}

float timediff(const struct timeval *later, const struct timeval *earlier)
{
    return (later->tv_sec - earlier->tv_sec) + (later->tv_usec - earlier->tv_usec) / 1e6;
}

int slurpfile(const char *path, char **buffer, int size)
{
    struct pack content = {0};
    struct error error;

    if (file_read(path, LARGEST_FILE, &content, &error) < 0) {
        warnx("%s", error.text);
        pack_release(&content);
        return -1;
    }
    if (!*buffer) {
        *buffer = (char *)content.data;
        return content.size;
    }

    int length = content.size < (size_t)size ? (int)content.size : size - 1;
    memcpy(*buffer, content.data, length);
    (*buffer)[length] = '\0';
    pack_release(&content);
    return length;
}

/* Modules keep pointers into the buffer, so it moves only when the file has outgrown it, and the
 * old one, which may be the module's own array, stays. */
char *update_file(struct ganglia_file *file)
{
    struct timeval now;
    char *text = NULL;

    gettimeofday(&now, NULL);

    float age = timediff(&now, &file->last_read);
    int length = age > file->threshold || age < 0 ? slurpfile(file->path, &text, 0) : -1;
    if (length < 0)
        return file->buffer;
    if (!file->buffer || (size_t)length >= file->buffer_size) {
        size_t size = file->buffer_size + 2 * (size_t)length + 1;
        char *larger = malloc(size);

        if (!larger)
            err_quit("out of memory");
        file->buffer = larger;
        file->buffer_size = size;
    }
    memcpy(file->buffer, text, length + 1);
    free(text);
    file->last_read = now;
    return file->buffer;
}
