/* The way to one head: looks it up, connects and proves the key, with pauses between tries. */
#pragma once

#include "control/secure/psk.h"
#include "worker/worker.h"

struct bufferevent;
struct dialer;

struct dialer_handlers {
    /* The stream is the callee's. The dialer rests until dialer_resume. */
    void (*connected)(void *context, struct dialer *dialer, struct bufferevent *stream);
    /* None of the head's addresses would do; `code` is EACCES for a wrong key. It tries on. */
    void (*failed)(void *context, struct dialer *dialer, int code, const char *why);
};

/* `head` is HOST:PORT. It rests at first. */
struct dialer *dialer_create(struct worker *worker, SSL_CTX *tls, const char *head,
                             const struct dialer_handlers *handlers, void *context);

/* After the worker's offload. */
void dialer_destroy(struct dialer *dialer);

const struct endpoint *dialer_endpoint(const struct dialer *dialer);

/* With `afresh`, after only the shortest pause. */
void dialer_resume(struct dialer *dialer, bool afresh);
void dialer_rest(struct dialer *dialer);
