/* One of our daemons, as a command line, and how to start it. */
#pragma once

#include <sys/types.h>

#include "base/subprocess.h"

/* Start it zeroed. As with a pack, failure is sticky and shows when it is spawned. */
struct service {
    char title[192];     /* for messages, such as "gmond of n1" */
    struct pack words;   /* each with its NUL; the first names a program in our bin/ */
    int socket;          /* passed on under its own number, unless it is 0 */
    int input, output;   /* in place of /dev/null and of our standard error, unless they are 0 */
    bool runs_once;      /* it is no daemon: it says nothing when ready, and is not started again */
    bool hears_warnings; /* it gets our SIGUSR1 and SIGUSR2, and all ends once it has left */
};

/* Adds words up to a NULL. */
void service_add(struct service *service, ...) __attribute__((sentinel));

/* Adds a flag and its value, unless `checked`, the result of parsing that, is negative. */
int service_pass_on(struct service *service, const char *flag, const char *value, int checked,
                    struct error *error);

/* Adds the words of `more`. */
void service_add_all(struct service *service, const struct service *more);

/* Also closes the socket. */
void service_release(struct service *service);

/* Starts it in a session of its own, away from the terminal's Ctrl-C. It gets SIGTERM if this
 * process dies. */
pid_t service_spawn(const struct service *service, const char *notify_socket, struct error *error);

/* Runs it to its end, and returns the wait status. Release `subprocess` in any case. */
int service_capture(const struct service *service, struct subprocess *subprocess,
                    struct error *error);
