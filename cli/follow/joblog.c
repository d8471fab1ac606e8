#include "follow/joblog.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "file/file.h"

#define HEADING "Seq\tHost\tStarttime\tJobRuntime\tSend\tReceive\tExitval\tSignal\tCommand\n"

enum { FIELD_SEQ = 0, FIELD_EXITVAL = 6, FIELD_SIGNAL = 7, FIELD_COMMAND = 8 };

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

/* Returns whether it is a line of a job log. */
static bool read_line(struct joblog *joblog, char *line, enum joblog_resume resume)
{
    long fields[FIELD_COMMAND];

    if (strstr(line, "Seq\tHost\t") || !line[strspn(line, " \t\r\n")])
        return true;
    for (int field = 0; field < FIELD_COMMAND; field++) {
        char *text = strsep(&line, "\t"), *end;

        if (!line)
            return false;
        fields[field] = strtol(text, &end, 10);
        if ((field == FIELD_SEQ || field >= FIELD_EXITVAL) && (end == text || *end))
            return false;
    }
    if (fields[FIELD_SEQ] < 0 || fields[FIELD_SEQ] > INT32_MAX)
        return false;
    if (resume == RESUME_UNLOGGED || (fields[FIELD_EXITVAL] == 0 && fields[FIELD_SIGNAL] == 0))
        mark_done(&joblog->done, (uint32_t)fields[FIELD_SEQ]);
    return true;
}

static int read_log(struct joblog *joblog, enum joblog_resume resume, struct error *error)
{
    FILE *file = fopen(joblog->path, "re");
    char *line = NULL;
    size_t capacity = 0;
    int status = 0;

    if (!file)
        return errno == ENOENT ? 0 : error_system(error, "cannot read %s", joblog->path);
    for (size_t number = 1; status == 0; number++) {
        ssize_t size = getline(&line, &capacity, file);
        if (size <= 0)
            break;

        bool torn = line[size - 1] != '\n' && number > 1;
        if (read_line(joblog, line, resume))
            continue;
        if (torn)
            joblog->whole_size = ftello(file) - size;
        else
            status = error_set(error, EINVAL, "%s:%zu: this is no line of a job log", joblog->path,
                               number);
    }
    if (status == 0 && ferror(file))
        status = error_system(error, "cannot read %s", joblog->path);
    free(line);
    fclose(file);
    return joblog->done.failed ? error_no_memory(error) : status;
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
    pack_raw(&joblog->lines, fields, strlen(fields));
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
