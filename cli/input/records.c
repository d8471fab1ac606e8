#include "input/records.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parse.h"
#include "control/job/spec.h"
#include "input/csv.h"
#include "input/heading.h"

enum { BUFFER_SIZE = 2 * JOB_MAX_ARGUMENTS_SIZE };

struct records {
    const char *name;
    int descriptor;
    struct records_format format;
    bool regular;
    uint64_t total; /* of a regular file */

    uint64_t line, count;
    bool begun, past_first, at_end;
    size_t start, end; /* of what is unread in the buffer */
    char buffer[BUFFER_SIZE + 1];
};

static enum input_status fill(struct records *records, struct error *error)
{
    if (!records->regular && poll(&(struct pollfd){records->descriptor, POLLIN, 0}, 1, 0) <= 0)
        return INPUT_WAITING;
    records->end -= records->start;
    memmove(records->buffer, records->buffer + records->start, records->end);
    records->start = 0;

    ssize_t size =
        read(records->descriptor, records->buffer + records->end, BUFFER_SIZE - records->end);
    if (size < 0 && (errno == EINTR || errno == EAGAIN))
        return INPUT_WAITING;
    if (size < 0)
        return error_system(error, "cannot read %s", records->name);
    records->end += (size_t)size;
    records->buffer[records->end] = '\0';
    records->at_end = size == 0;
    return INPUT_READY;
}

/* A CR ends a line too. The empty line that this finds within a CRLF is dropped like any other. */
static const char *find_end(const struct records_format *format, const char *start, const char *end,
                            bool *in_quotes)
{
    const char known[] = {format->separator, '\0'};

    if (format->csv && format->delimiter == '\n')
        return csv_find_row_end(start + parse_mark_size(start), end,
                                format->command ? HEADING_SEPARATORS : known, in_quotes);
    for (const char *next = start; next < end; next++)
        if (*next == format->delimiter || (*next == '\r' && format->delimiter == '\n'))
            return next;
    return NULL;
}

static int check_line(const struct records *records, const char *line, size_t size, bool in_quotes,
                      struct error *error)
{
    if (memchr(line, '\0', size))
        error_set(
            error, EINVAL,
            "a NUL byte; give -0 for a list from `find -print0`, and save UTF-16 text as UTF-8");
    else if (in_quotes && (records->at_end || size >= JOB_MAX_ARGUMENTS_SIZE))
        error_set(error, EINVAL, "a cell's quote is not closed");
    else if (size >= JOB_MAX_ARGUMENTS_SIZE)
        error_set(error, E2BIG, "the line is over the limit of %d bytes", JOB_MAX_ARGUMENTS_SIZE);
    else
        return 0;
    return error_prefix(error, "%s:%ju: ", records->name, (uintmax_t)records->line + 1);
}

static enum input_status next_line(struct records *records, char **line, struct error *error)
{
    for (;;) {
        char *start = records->buffer + records->start;
        size_t left = records->end - records->start;
        bool in_quotes = false;
        const char *end = find_end(&records->format, start, start + left, &in_quotes);
        size_t size = end ? (size_t)(end - start) : left;

        if (check_line(records, start, size, in_quotes, error) < 0)
            return INPUT_FAILED;
        if (end || (records->at_end && left > 0)) {
            for (size_t i = 0; end && i <= size; i++)
                records->line += start[i] == records->format.delimiter;
            start[size] = '\0';
            records->start += size + (end != NULL);
            *line = start;
            return INPUT_READY;
        }

        enum input_status status = records->at_end ? INPUT_ENDED : fill(records, error);
        if (status != INPUT_READY)
            return status;
    }
}

/* Returns NULL for a blank line. Lists that were joined with cat may have a byte-order mark on any
 * line. */
static char *tidy_line(const struct records_format *format, char *line)
{
    const char blanks[] = {' ', '\t', format->separator, '\0'};

    line += parse_mark_size(line);
    return line[strspn(line, format->command ? " " HEADING_SEPARATORS : blanks)] ? line : NULL;
}

/* Excel's way to name the separator. A spreadsheet that saves the table again may quote it. */
static bool take_separator(struct records_format *format, const char *line)
{
    line += line[0] == '"';
    if (strncasecmp(line, "sep=", strlen("sep=")) != 0)
        return false;
    line += strlen("sep=");

    const char padding[] = {'"', ' ', line[0], '\0'};
    if (!line[0] || line[0] == '"' || line[strspn(line, padding)])
        return false;
    format->separator = line[0];
    format->command = NULL;
    return true;
}

static bool is_record(struct records *records, const char *line)
{
    bool is_first = !records->begun;

    records->begun = true;
    if (is_first && records->format.csv && take_separator(&records->format, line))
        return false;

    bool skipped = records->format.skips_first && !records->past_first;
    records->past_first = true;
    return !skipped;
}

enum input_status records_next(struct records *records, const char **record, struct error *error)
{
    do {
        char *line;
        enum input_status status = next_line(records, &line, error);

        if (status != INPUT_READY)
            return status;
        *record = records->format.delimiter == '\n' ? tidy_line(&records->format, line) : line;
    } while (!*record || !is_record(records, *record));

    if (records->format.command)
        records->format.separator = heading_find_separator(*record, records->format.command);
    records->format.command = NULL;
    if (++records->count > JOB_MAX_TASKS)
        return error_set(error, E2BIG,
                         "%s has more than the %d arguments that a job takes; split it",
                         records->name, JOB_MAX_TASKS);
    return INPUT_READY;
}

static int check_whole(struct records *records, struct error *error)
{
    off_t origin = lseek(records->descriptor, 0, SEEK_CUR);
    enum input_status status;
    const char *record;

    while ((status = records_next(records, &record, error)) > INPUT_ENDED)
        continue;
    if (status == INPUT_FAILED)
        return -1;
    records->total = records->count;
    records->line = records->count = records->start = records->end = 0;
    records->begun = records->past_first = records->at_end = false;
    records->buffer[0] = '\0';
    if (lseek(records->descriptor, origin, SEEK_SET) < 0)
        return error_system(error, "cannot read %s", records->name);
    return 0;
}

struct records *records_open(const char *path, struct records_format format, struct error *error)
{
    struct records *records = calloc(1, sizeof *records);
    bool is_input = strcmp(path, "-") == 0;
    struct stat status;

    if (!records) {
        error_no_memory(error);
        return NULL;
    }
    records->name = is_input ? "standard input" : path;
    records->format = format;
    records->descriptor =
        is_input ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (records->descriptor < 0 || fstat(records->descriptor, &status) < 0) {
        error_system(error, "cannot read %s", records->name);
    } else {
        records->regular = S_ISREG(status.st_mode) || S_ISDIR(status.st_mode);
        if (!records->regular || check_whole(records, error) == 0)
            return records;
    }
    records_close(records);
    return NULL;
}

void records_close(struct records *records)
{
    if (records)
        file_close(records->descriptor);
    free(records);
}

int records_descriptor(const struct records *records)
{
    return records->descriptor;
}

char records_separator(const struct records *records)
{
    return records->format.separator;
}

bool records_are_counted(const struct records *records, uint64_t *count)
{
    *count = records->total;
    return records->regular;
}
