#include "ganglia/model/apply.h"

#include <errno.h>
#include <string.h>

#include "ganglia/model/private.h"
#include "ganglia/model/standard.h"

static int copy_name(char copy[MODEL_NAME_SIZE], const char *name, size_t length)
{
    if (length >= MODEL_NAME_SIZE) {
        errno = ENAMETOOLONG;
        return -1;
    }
    memcpy(copy, name, length);
    copy[length] = '\0';
    return 0;
}

/* The last colon divides "address:name", since an IPv6 address has its own. */
static int spoofed_address(const char *spoof, char address[MODEL_NAME_SIZE])
{
    const char *colon = strrchr(spoof, ':');

    return copy_name(address, spoof, colon ? (size_t)(colon - spoof) : strlen(spoof));
}

const char *datagram_spoofed_name(const struct datagram *datagram, char room[MODEL_NAME_SIZE])
{
    const char *colon = strrchr(datagram->host, ':');

    if (colon && colon[1])
        return colon + 1;
    return spoofed_address(datagram->host, room) == 0 ? room : datagram->host;
}

static struct host *add_spoofed_host(struct cluster *cluster, const struct datagram *datagram,
                                     double now)
{
    char address[MODEL_NAME_SIZE], room[MODEL_NAME_SIZE];

    if (spoofed_address(datagram->host, address) < 0)
        return NULL;
    return cluster_add_host(cluster, datagram_spoofed_name(datagram, room), address, now);
}

/* Modules that speak for other hosts add ":host" to a name, to tell their own metrics apart. */
int datagram_metric_name(const struct datagram *datagram, char name[MODEL_NAME_SIZE])
{
    const char *sent = datagram->name;

    if (copy_name(name, sent, datagram->spoofed ? strcspn(sent, ":") : strlen(sent)) < 0)
        return -1;
    for (char *colon = name; (colon = strchr(colon, ':'));)
        *colon = '_';
    return 0;
}

static void apply_heartbeat(struct host *host, const struct datagram *datagram)
{
    if (datagram->kind == DATAGRAM_METADATA) {
        /* Ganglia declares the same tmax whatever its real interval, so that one says nothing. */
        uint32_t tmax = datagram->metadata.tmax;
        bool telling = tmax > 0 && tmax != GANGLIA_HOST_TMAX;

        host->tmax = telling ? tmax : host->cluster->model->settings.host_tmax;
    } else if (datagram->value.kind == VALUE_UINT32) {
        host->started = (uint32_t)datagram->value.number;
    }
}

static int apply_location(struct host *host, const struct datagram *datagram)
{
    if (datagram->kind != DATAGRAM_VALUE || datagram->value.kind != VALUE_STRING)
        return 0;
    return host_set_location(host, datagram->value.text);
}

static enum apply_outcome apply_metric(struct host *host, const char *name,
                                       const struct datagram *datagram, double now)
{
    if (datagram->kind == DATAGRAM_METADATA) {
        struct metadata metadata = datagram->metadata;

        metadata.name = name;
        return host_describe_series(host, &metadata, now) ? APPLY_DONE : APPLY_REFUSED;
    }

    struct series *series = roster_find(&host->series, name);
    if (!series && !(series = host_assume_series(host, name, datagram->value.kind, now)))
        return errno == ENOENT ? APPLY_LACKS_METADATA : APPLY_REFUSED;
    if (series_set_value(series, &datagram->value, now) < 0)
        return APPLY_REFUSED;
    return series_is_assumed(series) ? APPLY_WANTS_METADATA : APPLY_DONE;
}

enum apply_outcome cluster_apply(struct cluster *cluster, const struct datagram *datagram,
                                 const char *name, const char *address, double now)
{
    enum apply_outcome outcome = APPLY_DONE;
    char metric[MODEL_NAME_SIZE];

    if (datagram_metric_name(datagram, metric) < 0)
        return APPLY_REFUSED;

    uint32_t hosts_before = cluster->hosts.count;
    struct host *host = datagram->spoofed ? add_spoofed_host(cluster, datagram, now)
                                          : cluster_add_host(cluster, name, address, now);
    if (!host)
        return APPLY_REFUSED;

    if (strcmp(metric, "heartbeat") == 0) {
        apply_heartbeat(host, datagram);

        /* A quiet host may send nothing else for minutes that would prompt us to ask. */
        if (datagram->kind == DATAGRAM_VALUE && cluster->hosts.count > hosts_before)
            outcome = APPLY_WANTS_METADATA;
    } else if (strcmp(metric, "location") == 0) {
        outcome = apply_location(host, datagram) == 0 ? APPLY_DONE : APPLY_REFUSED;
    } else {
        outcome = apply_metric(host, metric, datagram, now);
    }

    int cause = errno;
    host_hear(host, now);
    errno = cause;
    return outcome;
}
