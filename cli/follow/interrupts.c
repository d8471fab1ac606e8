#include "follow/interrupts.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

static int ends[2] = {-1, -1};
static atomic_int pending;
static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};

static void note(int number)
{
    int saved_errno = errno;
    char byte = (char)number;

    if (write(ends[1], &byte, 1) == 1)
        pending++;
    errno = saved_errno;
}

int interrupts_catch(struct error *error)
{
    if (ends[0] < 0 && pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return error_system(error, "cannot make a pipe");
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        struct sigaction before;

        sigaction(numbers[i], NULL, &before);
        if (before.sa_handler != SIG_IGN)
            interrupts_catch_also(numbers[i]);
    }
    signal(SIGPIPE, SIG_IGN);
    return ends[0];
}

void interrupts_catch_also(int number)
{
    sigaction(number, &(struct sigaction){.sa_handler = note}, NULL);
}

void interrupts_release(void)
{
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        signal(numbers[i], SIG_DFL);
}

bool interrupts_are_pending(void)
{
    return pending > 0;
}

int interrupts_take(void)
{
    char byte;

    if (pending == 0 || read(ends[0], &byte, 1) != 1)
        return 0;
    pending--;
    return byte;
}

void interrupts_die_of(int number)
{
    signal(number, SIG_DFL);
    raise(number);
    exit(128 + number);
}
