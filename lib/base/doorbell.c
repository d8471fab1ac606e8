#include "base/doorbell.h"

#include <errno.h>
#include <math.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include "base/clock.h"
#include "base/file.h"

int doorbell_open(struct doorbell *doorbell, struct error *error)
{
    *doorbell = (struct doorbell){.descriptor = epoll_create1(EPOLL_CLOEXEC),
                                  .timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
                                  .due = INFINITY};
    if (doorbell->descriptor >= 0 && doorbell->timer >= 0 &&
        doorbell_watch(doorbell, doorbell->timer, EPOLLIN) == 0)
        return 0;
    doorbell_close(doorbell);
    return error_system(error, "cannot make a descriptor for an event loop");
}

void doorbell_close(struct doorbell *doorbell)
{
    file_close(doorbell->descriptor);
    file_close(doorbell->timer);
    *doorbell = DOORBELL_CLOSED;
}

int doorbell_watch(struct doorbell *doorbell, int socket, uint32_t events)
{
    struct epoll_event event = {.events = events};

    if (epoll_ctl(doorbell->descriptor, events ? EPOLL_CTL_MOD : EPOLL_CTL_DEL, socket, &event) ==
        0)
        return 0;
    return events && errno == ENOENT
               ? epoll_ctl(doorbell->descriptor, EPOLL_CTL_ADD, socket, &event)
               : -1;
}

void doorbell_set(struct doorbell *doorbell, double due)
{
    struct itimerspec setting = {0};

    if (doorbell->timer < 0 || due == doorbell->due)
        return;
    doorbell->due = due;
    if (isfinite(due)) {
        struct timeval time = clock_timeval(due);

        /* Round up. That also keeps the time from being zero, which would disarm the timer. */
        setting.it_value = (struct timespec){time.tv_sec, 1000 * time.tv_usec + 999};
    }
    timerfd_settime(doorbell->timer, TFD_TIMER_ABSTIME, &setting, NULL);
}
