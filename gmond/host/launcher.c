/* vagus-plugin-launcher PATH PROGRAM...: checks the file of a plugin or module, and becomes the
 * program that runs it. gmond would have to wait for both steps, and either may hang on a mount. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "plugin/protocol.h"

static int explain_failed_start(const char *program, struct error *error)
{
    if (errno == EACCES)
        return error_set(error, errno, "this user may not execute %s; try chmod +x", program);
    if (errno == ENOEXEC)
        return error_set(error, errno, "%s needs a first line such as #!/bin/sh", program);
    if (errno == ENOENT && access(program, F_OK) == 0)
        return error_set(error, ENOENT,
                         "the interpreter on the first line of %s is missing, or that line ends "
                         "as on Windows",
                         program);
    return error_system(error, "cannot run %s", program);
}

static int launch(const char *path, char **words, struct error *error)
{
    struct stat file;

    if (stat(path, &file) < 0)
        return error_system(error, "cannot use %s", path);
    if (file.st_mode & S_IWOTH)
        return error_set(error, EPERM, "anyone may change %s; chmod o-w it", path);

    /* execvp would hand a file without #! to the shell. Only an interpreter needs the search. */
    if (strchr(words[0], '/'))
        execv(words[0], words);
    else
        execvp(words[0], words);
    return explain_failed_start(words[0], error);
}

int main(int argc, char **argv)
{
    struct error error;

    if (argc < 3)
        return EXIT_FAILURE;
    launch(argv[1], argv + 2, &error);
    printf(REPLY_FAILED "%.*s\n", (int)strcspn(error.text, "\n"), error.text);
    return EXIT_NOT_LAUNCHED;
}
