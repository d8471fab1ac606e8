/* What tells this machine, since its boot, from every other. A container with a network of its own
 * is a machine too, though it shares a kernel. */
#pragma once

enum { MACHINE_ID_SIZE = 64 };

/* Returns `text`. */
const char *machine_id(char text[MACHINE_ID_SIZE]);
