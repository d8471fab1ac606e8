/* gmond: the node daemon. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "daemon/daemon.h"
#include "daemon/inspect.h"

int main(int argc, char **argv)
{
    struct error error = {"the event loop failed"};
    int status;

    log_open("gmond");

    struct options options = options_parse(argc, argv);
    if (options.action == ACTION_TEST_PLUGIN)
        log_open(basename(options.words[0]));
    if (options.action == ACTION_RUN)
        status = daemon_run(&options, &error);
    else
        status = inspect(&options, &error);
    if (status == 0 && fflush(stdout) != 0)
        status = error_system(&error, "cannot write the output");
    if (status < 0)
        log_error("%s", error.text);
    return status < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
