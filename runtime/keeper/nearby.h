/* How two ranks on one machine find each other and come to share memory.
 *
 * Besides its TCP port, a rank listens on an abstract Unix socket that is named after that port.
 * Only a process in the same network namespace can connect to it, and both ends insist on the same
 * user. The rank that accepts sends new memory for a ring, which is used once the usual handshake
 * has proved the job's secret. Neither the socket nor the memory has a file to leave behind.
 *
 * Each call returns a descriptor, or -1, in which case the ranks use TCP. */
#pragma once

#include "base/net/address.h"

/* `address` is that of the listening rank's TCP port. */
int nearby_listen(const struct address *address);
int nearby_connect(const struct address *address);

/* Both return the memory: for a socket just accepted, and for a connected one that is readable. */
int nearby_send_memory(int socket);
int nearby_receive_memory(int socket);
