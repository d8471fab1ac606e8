#include "lookup/lookup.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/loop.h"
#include "base/offload.h"

/* Names that get no answer each hold a thread until the system gives up. */
enum { RESOLVER_THREADS = 32 };

struct resolver {
    struct event_base *base;
    struct offload *threads;
};

struct lookup {
    struct endpoint endpoint;
    struct event *shortcut; /* for a numeric address */
    atomic_bool cancelled;
    lookup_done *done;
    void *context;
    struct lookup_answer answer;
};

struct resolver *resolver_create(struct event_base *base)
{
    struct resolver *resolver = malloc(sizeof *resolver);

    if (!resolver)
        return NULL;
    *resolver = (struct resolver){base, offload_create(base, RESOLVER_THREADS)};
    if (resolver->threads)
        return resolver;
    free(resolver);
    return NULL;
}

void resolver_destroy(struct resolver *resolver)
{
    if (resolver)
        offload_abandon(resolver->threads);
    free(resolver);
}

static void resolve(void *context)
{
    struct lookup *lookup = context;
    struct lookup_answer *answer = &lookup->answer;

    if (lookup->cancelled)
        return;

    int count = address_resolve(lookup->endpoint.host, lookup->endpoint.port, AF_UNSPEC,
                                answer->addresses, LOOKUP_MOST_ADDRESSES, &answer->error);
    answer->count = count > 0 ? (size_t)count : 0;
}

static void finish(void *context, bool ran)
{
    struct lookup *lookup = context;

    if (ran && !lookup->cancelled)
        lookup->done(lookup->context, &lookup->answer);
    loop_free_event(lookup->shortcut);
    free(lookup);
}

static void on_shortcut(evutil_socket_t unused UNUSED, short what UNUSED, void *context)
{
    finish(context, true);
}

struct lookup *lookup_start(struct resolver *resolver, const struct endpoint *endpoint,
                            lookup_done *done, void *context)
{
    struct lookup *lookup = calloc(1, sizeof *lookup);

    if (!lookup)
        return NULL;
    lookup->endpoint = *endpoint;
    lookup->done = done;
    lookup->context = context;
    if (address_parse(endpoint->host, endpoint->port, lookup->answer.addresses, NULL) < 0) {
        if (offload_submit(resolver->threads, resolve, finish, lookup) == 0)
            return lookup;
    } else if ((lookup->shortcut = evtimer_new(resolver->base, on_shortcut, lookup))) {
        lookup->answer.count = 1;
        loop_after(lookup->shortcut, 0);
        return lookup;
    }
    free(lookup);
    return NULL;
}

void lookup_cancel(struct lookup *lookup)
{
    if (lookup && lookup->shortcut)
        finish(lookup, false);
    else if (lookup)
        lookup->cancelled = true;
}
