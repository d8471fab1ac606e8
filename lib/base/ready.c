/* The sending half of systemd's readiness protocol, sd_notify(3). */
#include "base/loop.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/file.h"

void loop_notify_ready(void)
{
    static const char message[] = "READY=1";
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char *name = getenv("NOTIFY_SOCKET");

    if (!name || strlen(name) >= sizeof address.sun_path)
        return;
    memcpy(address.sun_path, name, strlen(name));
    if (name[0] == '@')
        address.sun_path[0] = '\0';

    int sender = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (sender >= 0)
        sendto(sender, message, strlen(message), MSG_DONTWAIT, (struct sockaddr *)&address,
               offsetof(struct sockaddr_un, sun_path) + strlen(name));
    file_close(sender);
}
