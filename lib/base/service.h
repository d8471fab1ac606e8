/* What Ganglia's daemons do for an init script: detach, write a pid file, give up root.
 * Call these in the order given, from the main thread, and detach before any other exists. */
#pragma once

#include "base/error.h"

/* Returns in a child, with the descriptor for service_announce. The parent waits, and exits with 0
 * at that call or with 1 if the child ends first. So errors at start-up reach whoever started it.
 */
int service_detach(struct error *error);

/* Fails with EBUSY while another process holds the file. It is held until this one ends. */
int service_write_pid(const char *path, struct error *error);

/* Takes the user's ids and groups. A process that is not root stays what it is. */
int service_become(const char *user, struct error *error);

/* Lets the parent exit, leaves the terminal and the working folder, and logs to syslog. */
void service_announce(int parent);
