/* An id for this machine that holds until it reboots. A container with a network of its own counts
 * as a separate machine, though it shares a kernel. */
#pragma once

enum { MACHINE_ID_SIZE = 64 };

/* Returns `text`. */
const char *machine_id(char text[MACHINE_ID_SIZE]);
