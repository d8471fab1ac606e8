/* vagus-textfile-reader PATH: prints a .prom file, or each one in a folder, for gmond. It is a
 * process of its own since reading may block. */
#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/parse.h"
#include "host/reply.h"

/* A file that changed this recently may still be in the writing. */
enum { SETTLING_SECONDS = 10 };

static void report_age(const char *name, double age)
{
    reply_name("textfile_age");
    reply_label("file", name, true);
    reply_end_labels();
    reply_number(floor(age));
    reply_option("", "units", "s");
    reply_option("", "desc", "How long ago the file was written");
    reply_end_line();
}

/* A last line without its end may be the first digits of a number, so it is never taken. */
static int copy_lines(const char *path, double age, struct error *error)
{
    struct pack content = {0};
    int status = file_read(path, PLUGIN_MOST_OUTPUT_BYTES, &content, error);
    const char *text = (const char *)content.data;

    if (status == 0) {
        const char *last_break = strrchr(text, '\n');
        size_t whole = last_break ? (size_t)(last_break + 1 - text) : 0;

        reply_raw(text, whole);
        if (strlen(text) < content.size)
            status = error_set(error, EINVAL, "%s holds NUL bytes, not text", path);
        else if (text[whole + strspn(text + whole, " \t\r")] && age > SETTLING_SECONDS)
            status = error_set(error, EINVAL,
                               "the last line of %s is left out: it has no line break, and may "
                               "have been cut short",
                               path);
    }
    pack_release(&content);
    return status;
}

static int copy_file(const char *path, double max_age, struct error *error)
{
    struct stat file;

    if (stat(path, &file) < 0)
        return error_system(error, "cannot read %s", path);
    if (!S_ISREG(file.st_mode))
        return error_set(error, EINVAL, "%s is no plain file", path);

    double age = fmax(clock_wall() - (double)file.st_mtime, 0);
    reply_line(REPLY_FILE, path);
    report_age(basename(path), age);
    if (max_age > 0 && age > max_age)
        return error_set(error, ESTALE, "%s is left out: it is older than max_age, %g s", path,
                         max_age);
    reply_line(REPLY_FILE, path); /* its own lines count from 1 */
    return copy_lines(path, age, error);
}

static void take_file(const char *path, double max_age)
{
    struct error error;

    /* One may be removed at any time. */
    if (copy_file(path, max_age, &error) < 0 && errno != ENOENT)
        reply_line(REPLY_FAULT, error.text);
}

static int is_textfile(const struct dirent *entry)
{
    return fnmatch("*" TEXTFILE_SUFFIX, entry->d_name, FNM_PERIOD) == 0;
}

static int take_all(const char *path, struct error *error)
{
    const char *limit = getenv(PARAMETER_PREFIX "max_age");
    struct dirent **entries = NULL;
    char below[PATH_MAX];
    double max_age = 0;

    if (limit && parse_duration(limit, &max_age, error) < 0)
        return error_prefix(error, "max_age: ");

    int count = scandir(path, &entries, is_textfile, alphasort);
    if (count < 0 && errno != ENOTDIR)
        return error_system(error, "cannot read %s", path);
    if (count < 0)
        take_file(path, max_age);
    for (int i = 0; i < count; i++) {
        if (file_path(below, NULL, "%s/%s", path, entries[i]->d_name) == 0)
            take_file(below, max_age);
        free(entries[i]);
    }
    free(entries);
    return 0;
}

int main(int argc, char **argv)
{
    struct error error;

    if (argc < 2 || reply_open() != 0)
        return EXIT_FAILURE;
    if (take_all(argv[1], &error) < 0)
        reply_line(REPLY_FAULT, error.text);
    return EXIT_SUCCESS;
}
