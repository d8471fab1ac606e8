#include "cluster/foreground.h"

#include <errno.h>
#include <stdio.h>

#include "base/file.h"
#include "base/loop.h"
#include "command/command.h"

static int stop(struct foreground *foreground, int status)
{
    supervisor_destroy(foreground->supervisor);
    if (foreground->head)
        head_tidy(foreground->head);
    file_close(foreground->lock);
    return status;
}

int foreground_serve(struct foreground *foreground)
{
    fflush(stdout);
    loop_notify_ready();
    supervisor_run(foreground->supervisor);
    return stop(foreground, EXIT_DONE);
}

int foreground_give_up(struct foreground *foreground, const struct error *error)
{
    return stop(foreground, errno == ECANCELED ? EXIT_DONE : command_failed(error));
}
