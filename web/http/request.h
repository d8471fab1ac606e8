/* A question being answered, apart from the connections that wait for it.
 *
 * Everyone who asks the same thing while it is being answered, or just after, shares one answer:
 * two hundred viewers of a page cost about as much as one. And as a request outlives its clients,
 * no handler has to deal with their leaving.
 *
 * Only so many are open at once. The others wait in line, which the cap on connections bounds. */
#pragma once

#include <jansson.h>

#include "base/string_list.h"
#include "http/reply.h"

struct event_base;
struct request;
struct requests;
struct server;

/* Returns 0 and ends the request, now or later, with one call of request_send_json, request_render
 * or request_fail. Or returns -1, and errno picks the status as for request_fail. */
typedef int request_handler(void *context, struct request *request, struct error *error);

struct requests *requests_create(struct event_base *base, struct server *server,
                                 request_handler *handler, void *context);

/* Fails all that is open, so that the server can stop. Only after that, destroy. */
void requests_abandon(struct requests *requests);
void requests_destroy(struct requests *requests);

/* Drops the finished answers, which are out of date. */
void requests_forget(struct requests *requests);

int requests_answer(struct requests *requests, struct MHD_Connection *connection, const char *path);

const char *request_path(const struct request *request);

/* Names and values in turn. */
struct string_list request_parameters(const struct request *request);

/* Claims a share of the work that may be under way, counted in values, until the request ends.
 * Fails with EAGAIN if there is too much already. */
int request_admit(struct request *request, size_t values, struct error *error);

/* EINVAL is 400, EPERM and EACCES 403, ENOENT and ESRCH 404, EAGAIN 503, anything else 500. */
void request_fail(struct request *request, int code, const char *message);

/* Takes over `answer`. NULL stands for a lack of memory. */
void request_send_json(struct request *request, json_t *answer);

struct renderer {
    /* Runs off the loop, one at a time, and may use nothing but `data`. */
    int (*render)(void *data, struct reply *reply, struct error *error);
    /* Called once, on either thread. */
    void (*release)(void *data);
    bool slow; /* so it gets another thread, and live views do not wait for it */
};

void request_render(struct request *request, const struct renderer *renderer, void *data);

/* json_decref, for where a `release` is wanted. */
void release_json(void *answer);
