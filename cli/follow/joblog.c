#include "follow/joblog.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parse.h"

#define HEADING "Seq\tHost\tStarttime\tJobRuntime\tSend\tReceive\tExitval\tSignal\tCommand\n"

enum { FIELD_SEQ = 0, FIELD_EXITVAL = 6, FIELD_SIGNAL = 7, FIELD_COMMAND = 8 };
enum { LONGEST_LINE = 1 << 20 };

struct joblog {
    const char *path;
    bool appends, begun;
    int file;
    off_t whole_size; /* if the last line is torn, where it starts; else -1 */
    struct pack done; /* a bitmap, by number */
    struct pack lines;
};

bool joblog_has(const struct joblog *joblog, uint32_t number)
{
    return joblog && number / 8 < joblog->done.size &&
           joblog->done.data[number / 8] >> number % 8 & 1;
}

static void mark_done(struct pack *done, uint32_t number)
{
    while (done->size <= number / 8 && !done->failed)
        pack_u8(done, 0);
    if (!done->failed)
        done->data[number / 8] |= 1 << number % 8;
}

static bool is_heading_or_blank(const char *line)
{
    static const char start[] = "Seq\tHost\t";
    const char *rest = line + parse_mark_size(line);

    if (strncasecmp(rest, start, strlen(start)) == 0)
        rest += strcspn(rest, "\r\n");
    return !rest[strspn(rest, " \t\r\n")];
}

static int take_line(struct joblog *joblog, char *line, enum joblog_resume resume,
                     struct error *error)
{
    const char *fields[FIELD_COMMAND];
    long long number, exit_value, signal_number;

    if (is_heading_or_blank(line))
        return 0;
    for (int field = 0; field < FIELD_COMMAND; field++)
        fields[field] = strsep(&line, "\t");
    if (!line)
        return error_set(error, EINVAL, "it lacks the %d fields, with tabs between",
                         FIELD_COMMAND + 1);
    if (parse_integer(fields[FIELD_SEQ], 0, INT32_MAX, &number, error) < 0)
        return error_prefix(error, "Seq: ");
    if (parse_integer(fields[FIELD_EXITVAL], INT_MIN, INT_MAX, &exit_value, error) < 0)
        return error_prefix(error, "Exitval: ");
    if (parse_integer(fields[FIELD_SIGNAL], INT_MIN, INT_MAX, &signal_number, error) < 0)
        return error_prefix(error, "Signal: ");

    /* Only an array has higher numbers, and none is resumed. */
    if (number <= JOB_MAX_TASKS &&
        (resume == RESUME_UNLOGGED || (exit_value == 0 && signal_number == 0)))
        mark_done(&joblog->done, (uint32_t)number);
    return 0;
}

/* Unlike getline(3), it stops one byte past the limit. */
static size_t read_line(FILE *file, char line[LONGEST_LINE + 2])
{
    size_t size = 0;

    for (int byte = 0; byte != '\n' && size <= LONGEST_LINE && (byte = getc_unlocked(file)) != EOF;)
        line[size++] = (char)byte;
    line[size] = '\0';
    return size;
}

static int take_lines(struct joblog *joblog, FILE *file, enum joblog_resume resume,
                      struct error *error)
{
    char *line = malloc(LONGEST_LINE + 2);
    size_t number = 0;
    int status = 0;

    if (!line)
        return error_no_memory(error);
    for (size_t size; status == 0 && (size = read_line(file, line)) > 0;) {
        bool torn = ++number > 1 && line[size - 1] != '\n' && size <= LONGEST_LINE;

        status = size > LONGEST_LINE
                     ? error_set(error, E2BIG, "it is over the limit of %d bytes", LONGEST_LINE)
                     : take_line(joblog, line, resume, error);
        if (status < 0 && torn) {
            joblog->whole_size = ftello(file) - (off_t)size;
            status = 0;
        }
    }
    free(line);
    if (status < 0)
        return error_prefix(error, "%s:%zu: this is no line of a job log: ", joblog->path, number);
    if (ferror(file))
        return error_system(error, "cannot read %s", joblog->path);
    return joblog->done.failed ? error_no_memory(error) : 0;
}

static int read_log(struct joblog *joblog, enum joblog_resume resume, struct error *error)
{
    FILE *file = fopen(joblog->path, "re");

    if (!file)
        return errno == ENOENT ? 0 : error_system(error, "cannot read %s", joblog->path);

    int status = take_lines(joblog, file, resume, error);
    fclose(file);
    return status;
}

struct joblog *joblog_create(const char *path, enum joblog_resume resume, struct error *error)
{
    struct joblog *joblog = calloc(1, sizeof *joblog);

    if (!joblog) {
        error_no_memory(error);
        return NULL;
    }
    joblog->path = path + (path[0] == '+');
    joblog->appends = path[0] == '+' || resume != RESUME_NOTHING;
    joblog->file = -1;
    joblog->whole_size = -1;
    if (resume == RESUME_NOTHING || read_log(joblog, resume, error) == 0)
        return joblog;
    joblog_destroy(joblog);
    return NULL;
}

void joblog_destroy(struct joblog *joblog)
{
    if (!joblog)
        return;
    file_close(joblog->file);
    pack_release(&joblog->done);
    pack_release(&joblog->lines);
    free(joblog);
}

static bool is_standard_output(const struct joblog *joblog)
{
    return strcmp(joblog->path, "-") == 0 || strcmp(joblog->path, "/dev/stdout") == 0;
}

int joblog_open(struct joblog *joblog, struct error *error)
{
    int access = joblog->appends ? O_RDWR : O_WRONLY;

    joblog->file = is_standard_output(joblog)
                       ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                       : open(joblog->path, access | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
    return joblog->file < 0 ? error_system(error, "cannot write %s", joblog->path) : 0;
}

/* Leaves the file with a heading and whole lines. */
static int begin(struct joblog *joblog)
{
    off_t size = 0;
    struct stat status;
    char last = '\n';

    if (!is_standard_output(joblog) && fstat(joblog->file, &status) == 0 &&
        S_ISREG(status.st_mode)) {
        if (joblog->appends)
            size = joblog->whole_size >= 0 ? joblog->whole_size : status.st_size;
        if (size < status.st_size && ftruncate(joblog->file, size) < 0)
            return -1;
    }
    if (size == 0)
        return file_write_all(joblog->file, HEADING, strlen(HEADING));
    if (pread(joblog->file, &last, 1, size - 1) < 0)
        return -1;
    return last == '\n' ? 0 : file_write_all(joblog->file, "\n", 1);
}

/* As GNU parallel has them: -1 stands for a task that did not end by itself. */
static void find_status(const struct client_result *result, int *exit_value, int *signal_number)
{
    bool signalled = result->outcome >= TASK_SIGNALLED && result->outcome <= TASK_OUT_OF_MEMORY;

    *signal_number = signalled ? (int)result->code : 0;
    *exit_value = result->outcome == TASK_EXITED      ? (int)result->code
                  : result->outcome == TASK_SIGNALLED ? 0
                                                      : -1;
}

void joblog_add(struct joblog *joblog, const struct client_result *result, const char *command)
{
    int exit_value, signal_number;
    char fields[384];

    find_status(result, &exit_value, &signal_number);
    snprintf(fields, sizeof fields, "%u\t%.128s\t%.3f\t%10.3f\t0\t%ju\t%d\t%d\t", result->number,
             result->node[0] ? result->node : "-", result->start, result->seconds,
             (uintmax_t)(result->sizes[STREAM_OUTPUT] + result->sizes[STREAM_ERRORS]), exit_value,
             signal_number);
    pack_text(&joblog->lines, fields);
    for (; *command; command++)
        pack_u8(&joblog->lines, *command == '\n' ? '\0' : (uint8_t)*command);
    pack_u8(&joblog->lines, '\n');
}

int joblog_flush(struct joblog *joblog, struct error *error)
{
    if (joblog->lines.failed)
        return error_no_memory(error);
    if ((!joblog->begun && begin(joblog) < 0) ||
        file_write_all(joblog->file, joblog->lines.data, joblog->lines.size) < 0)
        return error_system(error, "cannot write %s", joblog->path);
    joblog->begun = true;
    pack_reset(&joblog->lines);
    return 0;
}
