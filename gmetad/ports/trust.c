#include "ports/trust.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/loop.h"

enum { RENEWAL_SECONDS = 60, RETRY_SECONDS = 5 };

struct trusted {
    struct resolver *resolver;
    struct endpoint endpoint;
    struct event *renewal;
    struct lookup *lookup;
    struct complaint complaint;
    struct address addresses[LOOKUP_MOST_ADDRESSES];
    size_t count;
};

struct trust {
    bool admits_all;
    size_t count;
    struct trusted hosts[];
};

/* While the name server does not answer, the last addresses stay trusted. */
static void on_looked_up(void *context, const struct lookup_answer *answer)
{
    struct trusted *host = context;

    host->lookup = NULL;
    loop_after(host->renewal, answer->count > 0 ? RENEWAL_SECONDS : RETRY_SECONDS);
    if (answer->count == 0) {
        log_complain(&host->complaint, "trusted_hosts: %s", answer->error.text);
        return;
    }
    memcpy(host->addresses, answer->addresses, sizeof host->addresses);
    host->count = answer->count;
}

static void on_renewal(evutil_socket_t unused UNUSED, short what UNUSED, void *context)
{
    struct trusted *host = context;

    if (!(host->lookup = lookup_start(host->resolver, &host->endpoint, on_looked_up, host)))
        loop_after(host->renewal, RETRY_SECONDS);
}

struct trust *trust_create(struct event_base *base, const struct config *config,
                           struct resolver *resolver)
{
    const struct names *names = &config->trusted_hosts;
    struct trust *trust = calloc(1, sizeof *trust + names->count * sizeof *trust->hosts);

    if (!trust)
        return NULL;
    trust->admits_all = config->all_trusted;
    while (trust->count < names->count) {
        const char *name = names->items[trust->count];
        struct trusted *host = &trust->hosts[trust->count++];

        host->resolver = resolver;
        snprintf(host->endpoint.host, sizeof host->endpoint.host, "%s", name);
        if (address_parse(name, 0, host->addresses, NULL) == 0) {
            host->count = 1;
        } else if ((host->renewal = evtimer_new(base, on_renewal, host))) {
            loop_after(host->renewal, 0);
        } else {
            trust_destroy(trust);
            return NULL;
        }
    }
    return trust;
}

void trust_destroy(struct trust *trust)
{
    for (size_t i = 0; trust && i < trust->count; i++) {
        lookup_cancel(trust->hosts[i].lookup);
        loop_free_event(trust->hosts[i].renewal);
    }
    free(trust);
}

static bool is_same_host(const struct address *one, const struct address *other)
{
    if (one->any.sa_family != other->any.sa_family)
        return false;
    return one->any.sa_family == AF_INET
               ? one->v4.sin_addr.s_addr == other->v4.sin_addr.s_addr
               : IN6_ARE_ADDR_EQUAL(&one->v6.sin6_addr, &other->v6.sin6_addr);
}

bool trust_admits(const struct trust *trust, const struct address *peer)
{
    struct address plain = *peer;

    address_unmap(&plain);
    if (trust->admits_all || address_is_loopback(&plain))
        return true;
    for (const struct trusted *host = trust->hosts; host < trust->hosts + trust->count; host++)
        for (size_t i = 0; i < host->count; i++)
            if (is_same_host(&host->addresses[i], &plain))
                return true;
    return false;
}
