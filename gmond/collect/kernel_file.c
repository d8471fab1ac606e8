#include "collect/kernel_file.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"

enum { PAGE_BYTES = 4096, LARGEST_FILE = 64 << 20 };

/* The kernel hands over a page at most of a file with many records, and leaves a record for the
 * next read if it does not fit. So only a read that leaves much of a page unused is the last. */
static int read_content(struct kernel_file *file)
{
    struct pack *content = &file->content;

    pack_reset(content);
    for (;;) {
        size_t offset = content->size;
        size_t spare = content->capacity - offset;
        size_t room = spare > PAGE_BYTES ? spare : PAGE_BYTES;
        uint8_t *place = offset < LARGEST_FILE ? pack_extend(content, room) : NULL;

        errno = ENOMEM;
        ssize_t got = place ? pread(file->descriptor, place, room - 1, (off_t)offset) : -1;
        if (got < 0)
            return -1;
        place[got] = '\0';
        content->size = offset + got;
        if (got == 0 || (content->size < PAGE_BYTES / 2 && !file->has_long_lines))
            return 0;
    }
}

char *kernel_file_read(struct kernel_file *file)
{
    char path[PATH_MAX];

    if (!file->opened && file_path(path, NULL, "%s/%s", file->folder, file->name) == 0) {
        file->descriptor = open(path, O_RDONLY | O_CLOEXEC);
        file->opened = file->descriptor >= 0;
    }
    if (file->opened && read_content(file) == 0) {
        log_recovered(&file->unreadable, "can read %s/%s again", file->folder, file->name);
        return (char *)file->content.data;
    }
    if ((errno != ENOENT && errno != EOPNOTSUPP) || !file->is_optional)
        log_complain(&file->unreadable, "cannot read %s/%s: %s", file->folder, file->name,
                     strerror(errno));
    kernel_file_close(file);
    return NULL;
}

void kernel_file_close(struct kernel_file *file)
{
    if (file->opened)
        file_close(file->descriptor);
    file->opened = false;
    pack_release(&file->content);
}

char *kernel_peek(char *text, size_t size, const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;

    va_start(arguments, path_format);
    int length = vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);

    int descriptor = length < PATH_MAX ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    ssize_t got = descriptor >= 0 ? read(descriptor, text, size - 1) : -1;
    file_close(descriptor);
    text[got > 0 ? got : 0] = '\0';
    return text;
}

double kernel_number(int file)
{
    char text[32], *end;
    ssize_t got = file >= 0 ? pread(file, text, sizeof text - 1, 0) : -1;

    text[got > 0 ? got : 0] = '\0';

    double number = strtod(text, &end);
    return end > text ? number : NAN;
}

bool kernel_has(const char *path_format, ...)
{
    char path[PATH_MAX];
    va_list arguments;

    va_start(arguments, path_format);
    int length = vsnprintf(path, sizeof path, path_format, arguments);
    va_end(arguments);
    return length < PATH_MAX && access(path, F_OK) == 0;
}

uint64_t kernel_count(const char **next)
{
    const char *digit = *next;
    uint64_t count = 0;

    while (*digit == ' ' || *digit == '\t')
        digit++;
    for (; *digit >= '0' && *digit <= '9'; digit++)
        count = count * 10 + (*digit - '0');
    *next = digit;
    return count;
}

double kernel_labelled(const char *text, const char *label)
{
    for (const char *found = text; found && (found = strstr(found, label)); found++) {
        if (found == text || found[-1] == '\n') {
            found += strlen(label);
            return (double)kernel_count(&found);
        }
    }
    return NAN;
}
