#include "base/lease/follow.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>

#include "base/clock.h"
#include "base/lease/terms.h"
#include "base/log.h"
#include "base/thread.h"

enum { LOOK_MILLISECONDS = 250 };

enum standing { NO_LEASE, UNDECIDED, OURS, ANOTHERS };

/* While this machine holds the lease, this moves our own kill timer to the lease's deadline. */
static enum standing look(int state)
{
    struct terms terms = {0};
    char own[LEASE_HOLDER_SIZE];
    enum standing standing =
        terms_read(state, &terms) < 0 && errno == ENOENT ? NO_LEASE : UNDECIDED;
    const struct term *latest = terms_latest(&terms);

    if (latest && latest->stage != TERM_UNREADABLE) {
        term_own_holder(own);
        if (strcmp(latest->holder, own) != 0)
            standing = ANOTHERS;
        else if (latest->stage == TERM_SOLE && latest->deadline > clock_uptime() + 1 &&
                 term_die_at(latest->deadline) == 0)
            standing = OURS;
    }
    terms_release(&terms);
    return standing;
}

static void *follow(void *state)
{
    while (look((int)(intptr_t)state) != ANOTHERS)
        poll(NULL, 0, LOOK_MILLISECONDS);
    log_warning("another head has taken over");
    raise(SIGKILL);
    return NULL;
}

int lease_follow(const char *folder, void (*waits)(void *context), void *context,
                 struct error *error)
{
    int state = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    enum standing standing;
    pthread_t thread;

    if (state < 0)
        return error_system(error, "cannot open the head's state folder %s", folder);
    while ((standing = look(state)) != NO_LEASE && standing != OURS) {
        if (waits)
            waits(context);
        waits = NULL;
        poll(NULL, 0, LOOK_MILLISECONDS);
    }
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the thread needs nothing but this number
    if (thread_start(&thread, follow, (void *)(intptr_t)state, error) < 0)
        return -1;
    pthread_detach(thread);
    return standing == OURS;
}
