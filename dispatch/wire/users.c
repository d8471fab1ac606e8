#include "wire/users.h"

#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/file.h"

enum { MOST_PENDING = 4096 };

struct inquiry {
    int socket;
    uid_t user;
    char name[USER_NAME_SIZE];
    user_identified *identified;
    void *context;
};

void user_name_of(uid_t user, char name[USER_NAME_SIZE])
{
    struct passwd entry, *found = NULL;
    char strings[16384];

    getpwuid_r(user, &entry, strings, sizeof strings, &found);
    if (found && strlen(found->pw_name) < USER_NAME_SIZE)
        snprintf(name, USER_NAME_SIZE, "%s", found->pw_name);
    else
        snprintf(name, USER_NAME_SIZE, "#%u", user);
}

static void look_up(void *context)
{
    struct inquiry *inquiry = context;

    user_name_of(inquiry->user, inquiry->name);
}

static void answer(void *context, bool ran)
{
    struct inquiry *inquiry = context;

    if (ran)
        inquiry->identified(inquiry->context, inquiry->socket, inquiry->user, inquiry->name);
    else
        file_close(inquiry->socket);
    free(inquiry);
}

void user_identify(struct offload *offload, int socket, user_identified *identified, void *context)
{
    struct inquiry *inquiry = malloc(sizeof *inquiry);
    struct ucred peer;
    socklen_t size = sizeof peer;

    if (inquiry && offload_pending(offload) < MOST_PENDING &&
        getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0) {
        *inquiry = (struct inquiry){
            .socket = socket, .user = peer.uid, .identified = identified, .context = context};
        if (offload_submit(offload, look_up, answer, inquiry) == 0)
            return;
    }
    free(inquiry);
    file_close(socket);
}
