#include "ganglia/intake/senders.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/loop.h"
#include "base/offload.h"
#include "base/pack.h"

enum {
    LOOKUP_THREADS = 4,
    ADDRESSES_A_HOST = 2,
    MOST_WAITING_BYTES = 64 << 20,
};

/* With no answer to any look-up for this long, the resolver counts as dead. */
static const double PATIENCE_SECONDS = 3;
static const double FORGET_EVERY_SECONDS = 60;

struct entry {
    struct sender sender; /* without a name while it waits */
    struct in6_addr key;
    struct pack waiting;
    bool looking_up;
    UT_hash_handle hh;
};

struct lookup {
    struct senders *senders;
    struct entry *entry;
    struct address address;
    char name[MODEL_NAME_SIZE];
};

struct senders {
    const struct cluster *cluster;
    senders_replay *replay;
    void *context;
    struct entry *table;
    size_t waiting_bytes;
    struct offload *lookups;
    struct event *impatient;
    struct event *forgetting;
};

static void free_entry(struct entry *entry)
{
    if (entry->sender.name != entry->sender.address)
        free((char *)entry->sender.name);
    pack_release(&entry->waiting);
    free(entry);
}

/* The first name sticks: a host's history is filed under it. */
static void settle(struct senders *senders, struct entry *entry, const char *name)
{
    if (entry->sender.name)
        return;

    char *copy = name[0] ? strdup(name) : NULL;
    entry->sender.name = copy ? copy : entry->sender.address;

    struct unpack waiting = unpack_from(entry->waiting.data, entry->waiting.size);
    while (waiting.left > 0 && !waiting.failed) {
        size_t size;
        const uint8_t *bytes = unpack_bytes(&waiting, &size);

        senders->replay(senders->context, &entry->sender, bytes, size);
    }
    senders->waiting_bytes -= entry->waiting.size;
    pack_release(&entry->waiting);
}

static void look_up(void *context)
{
    struct lookup *lookup = context;

    if (getnameinfo(&lookup->address.any, address_size(&lookup->address), lookup->name,
                    sizeof lookup->name, NULL, 0, NI_NAMEREQD) != 0)
        lookup->name[0] = '\0';
}

static void on_looked_up(void *context, bool ran)
{
    struct lookup *lookup = context;
    struct senders *senders = lookup->senders;

    if (ran) {
        lookup->entry->looking_up = false;
        settle(senders, lookup->entry, lookup->name);
        if (senders->waiting_bytes > 0)
            loop_after(senders->impatient, PATIENCE_SECONDS);
        else
            event_del(senders->impatient);
    }
    free(lookup);
}

static void on_impatient(evutil_socket_t socket UNUSED, short what UNUSED, void *context)
{
    struct senders *senders = context;

    for (struct entry *entry = senders->table; entry; entry = entry->hh.next)
        settle(senders, entry, "");
}

static void forget(struct senders *senders, struct entry *entry)
{
    HASH_DELETE(hh, senders->table, entry); // NOLINT(clang-analyzer-unix.Malloc)
    free_entry(entry);
}

static void on_forgetting(evutil_socket_t socket UNUSED, short what UNUSED, void *context)
{
    struct senders *senders = context;

    for (struct entry *entry = senders->table, *next; entry; entry = next) {
        next = entry->hh.next;
        if (!entry->looking_up && !cluster_find_host(senders->cluster, entry->sender.name))
            forget(senders, entry);
    }
}

static void start_lookup(struct senders *senders, struct entry *entry,
                         const struct address *address)
{
    struct lookup *lookup = malloc(sizeof *lookup);

    if (lookup) {
        *lookup = (struct lookup){.senders = senders, .entry = entry, .address = *address};
        entry->looking_up = offload_submit(senders->lookups, look_up, on_looked_up, lookup) == 0;
    }
    if (!entry->looking_up) {
        free(lookup);
        settle(senders, entry, "");
    } else if (!evtimer_pending(senders->impatient, NULL)) {
        loop_after(senders->impatient, PATIENCE_SECONDS);
    }
}

static struct entry *add(struct senders *senders, const struct address *address,
                         const struct in6_addr *key)
{
    size_t most = ADDRESSES_A_HOST * model_settings(senders->cluster->model)->most_hosts;
    char text[ADDRESS_TEXT_SIZE];

    errno = ENOSPC;
    struct entry *entry = HASH_COUNT(senders->table) < most ? calloc(1, sizeof *entry) : NULL;
    if (!entry)
        return NULL;
    entry->key = *key;
    memccpy(entry->sender.address, address_host_text(address, text), '\0',
            sizeof entry->sender.address - 1);
    HASH_ADD(hh, senders->table, key, sizeof entry->key, entry);
    if (HASH_ADD_FAILED(entry)) {
        free(entry);
        return NULL;
    }
    start_lookup(senders, entry, address);
    return entry;
}

static struct in6_addr key_of(const struct address *address)
{
    if (address->any.sa_family == AF_INET6)
        return address->v6.sin6_addr;
    return (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), address->v4.sin_addr.s_addr}};
}

const struct sender *senders_identify(struct senders *senders, const struct address *address,
                                      const void *bytes, size_t size)
{
    struct in6_addr key = key_of(address);
    struct entry *entry;

    HASH_FIND(hh, senders->table, &key, sizeof key, entry);
    if (!entry && !(entry = add(senders, address, &key)))
        return NULL;

    if (!entry->sender.name && senders->waiting_bytes < MOST_WAITING_BYTES) {
        size_t before = entry->waiting.size;

        pack_bytes(&entry->waiting, bytes, size);
        senders->waiting_bytes += entry->waiting.size - before;
        errno = entry->waiting.failed ? ENOMEM : EINPROGRESS;
        return NULL;
    }
    settle(senders, entry, "");
    return &entry->sender;
}

struct senders *senders_create(struct event_base *base, const struct cluster *cluster,
                               senders_replay *replay, void *context)
{
    struct senders *senders = malloc(sizeof *senders);

    if (!senders)
        return NULL;
    *senders = (struct senders){
        .cluster = cluster,
        .replay = replay,
        .context = context,
        .lookups = offload_create(base, LOOKUP_THREADS),
        .impatient = evtimer_new(base, on_impatient, senders),
        .forgetting = loop_every(base, FORGET_EVERY_SECONDS, on_forgetting, senders),
    };
    if (!senders->lookups || !senders->impatient || !senders->forgetting) {
        senders_destroy(senders);
        return NULL;
    }
    return senders;
}

void senders_destroy(struct senders *senders)
{
    if (!senders)
        return;
    offload_abandon(senders->lookups);

    struct entry *entry = senders->table;
    HASH_CLEAR(hh, senders->table);
    for (struct entry *next; entry; entry = next) {
        next = entry->hh.next;
        free_entry(entry);
    }
    loop_free_event(senders->impatient);
    loop_free_event(senders->forgetting);
    free(senders);
}
