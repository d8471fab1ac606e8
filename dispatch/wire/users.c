#include "wire/users.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "base/frame.h"
#include "control/v1/refusal.h"

/* A burst of clients is not refused for the moment that a healthy look-up takes. */
enum { USUAL_BURST = 128, MOST_PENDING = 8192 };

struct pending_client {
    int socket;
    user_identified *identified;
    void *context;
};

struct inquiry {
    uid_t user;
    char name[USER_NAME_SIZE];
    ARRAY(struct pending_client) clients;
};

/* A new socket has room for it. The client has not yet shown which version it speaks. */
static void send_refusal(int socket, const char *text)
{
    struct pack frame = {0};

    frame_begin(&frame, V1_CLIENT_REFUSED);
    pack_u32(&frame, EAGAIN);
    pack_string(&frame, text);
    frame_end(&frame, 0);
    if (!frame.failed)
        send(socket, frame.data, frame.size, MSG_DONTWAIT | MSG_NOSIGNAL);
    pack_release(&frame);
}

bool user_admit(int socket, size_t held, size_t taken, size_t most)
{
    size_t left = most > taken ? most - taken : 0;
    struct error why;

    if (held < left)
        return true;
    error_set(&why, EAGAIN,
              "you hold %zu connections here, and the %zu that are left are for other users; "
              "try again when some of your commands have ended",
              held, left);
    send_refusal(socket, why.text);
    file_close(socket);
    return false;
}

static void look_up(void *context)
{
    struct inquiry *inquiry = context;

    user_name_of(inquiry->user, inquiry->name);
}

static void answer(void *context, bool ran)
{
    struct inquiry *inquiry = context;

    ARRAY_EACH (client, &inquiry->clients) {
        if (ran)
            client->identified(client->context, client->socket, inquiry->user, inquiry->name);
        else
            file_close(client->socket);
    }
    array_release(&inquiry->clients);
    free(inquiry);
}

struct search {
    uid_t user;
    struct inquiry *found;
    size_t pending; /* of all users */
};

static void consider(void *context, void *candidate)
{
    struct search *search = context;
    struct inquiry *inquiry = candidate;

    search->pending += inquiry->clients.count;
    if (inquiry->user == search->user)
        search->found = inquiry;
}

static struct inquiry *inquire(struct offload *offload, uid_t user)
{
    struct inquiry *inquiry = calloc(1, sizeof *inquiry);

    if (!inquiry)
        return NULL;
    inquiry->user = user;
    if (offload_submit(offload, look_up, answer, inquiry) == 0)
        return inquiry;
    free(inquiry);
    return NULL;
}

void user_identify(struct offload *offload, int socket, user_identified *identified, void *context)
{
    struct ucred peer;

    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) < 0) {
        file_close(socket);
        return;
    }

    struct search search = {.user = peer.uid};
    offload_each_pending(offload, look_up, consider, &search);

    size_t held = search.found ? search.found->clients.count : 0;
    if (held >= USUAL_BURST &&
        !user_admit(socket, held, search.pending, MIN((size_t)getdtablesize(), MOST_PENDING)))
        return;

    struct inquiry *inquiry = search.found ? search.found : inquire(offload, peer.uid);
    if (!inquiry ||
        array_push(&inquiry->clients, (struct pending_client){socket, identified, context}) < 0)
        file_close(socket);
}
