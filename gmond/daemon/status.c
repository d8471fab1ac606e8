#include "daemon/status.h"

#include <stdlib.h>

/* Ganglia's counts start again at each collection. Ours, after them, are totals. */
enum {
    RECEIVED,
    FAILED,
    IGNORED,
    METADATA,
    VALUES,
    REQUESTS,
    SENT,
    SENT_METADATA,
    SENT_VALUES,
    SENT_REQUESTS,
    SEND_FAILED,
    GANGLIAS_COUNTS,
};
enum { MALFORMED = GANGLIAS_COUNTS, DENIED, REFUSED, OVERRUN, CLIENTS, COUNTS };
enum { HOSTS = COUNTS, SERIES, VERSION, FULL_VERSION, METRICS };

#define PACKETS(name, summary)                                                             \
    {                                                                                      \
        "gmond_pkts_" name, METRIC_UINT32, "%u", "count", SLOPE_BOTH, 90, "gstatus", NULL, \
            "Datagrams " summary ", since the last collection"                             \
    }
#define DROPPED(name, units, summary)                                                            \
    {                                                                                            \
        "gmond_dropped_" name, METRIC_UINT32, "%u", units, SLOPE_POSITIVE, 300, "gstatus", NULL, \
            summary                                                                              \
    }
#define GAUGE(name, summary)                                                                \
    {                                                                                       \
        "gmond_" name, METRIC_UINT32, "%u", name, SLOPE_BOTH, 300, "gstatus", NULL, summary \
    }
#define TEXT(name, summary)                                                                \
    {                                                                                      \
        "gmond_" name, METRIC_STRING, "%s", "", SLOPE_ZERO, 1200, "gstatus", NULL, summary \
    }

static const struct metric_description DESCRIPTIONS[METRICS] = {
    [RECEIVED] = PACKETS("recvd_all", "received"),
    [FAILED] = PACKETS("recvd_failed", "that were cut off, oversized or senseless"),
    [IGNORED] = PACKETS("recvd_ignored", "that an ACL denied"),
    [METADATA] = PACKETS("recvd_metadata", "received that describe a metric"),
    [VALUES] = PACKETS("recvd_value", "received that hold a value"),
    [REQUESTS] = PACKETS("recvd_request", "received that ask for a description"),
    [SENT] = PACKETS("sent_all", "sent"),
    [SENT_METADATA] = PACKETS("sent_metadata", "sent that describe a metric"),
    [SENT_VALUES] = PACKETS("sent_value", "sent that hold a value"),
    [SENT_REQUESTS] = PACKETS("sent_request", "sent that ask for a description"),
    [SEND_FAILED] = PACKETS("sent_failed", "that could not be sent"),
    [MALFORMED] =
        DROPPED("malformed", "packets", "Datagrams that were cut off, oversized or senseless"),
    [DENIED] = DROPPED("denied", "packets", "Datagrams that an ACL denied"),
    [REFUSED] = DROPPED("refused", "packets", "Datagrams past a cap on hosts, metrics or lengths"),
    [OVERRUN] = DROPPED("overrun", "packets", "Datagrams that found the socket's buffer full"),
    [CLIENTS] = DROPPED("clients", "clients", "Readers of XML that were cut off"),
    [HOSTS] = GAUGE("hosts", "Hosts that this gmond holds"),
    [SERIES] = GAUGE("metrics", "Metrics that this gmond holds, of all hosts"),
    [VERSION] = TEXT("version", "The version of this gmond"),
    [FULL_VERSION] = TEXT("version_full", "The name and version of this gmond"),
};

struct status {
    struct source source;
    const struct announcer *announcer;
    const struct listeners *listeners;
    const struct model *model;
    uint64_t reported[GANGLIAS_COUNTS];
};

static void refresh(struct source *source, double now UNUSED)
{
    struct status *status = (struct status *)source;
    struct announcer_counts out = announcer_counts(status->announcer);
    struct listener_counts in = listeners_counts(status->listeners);
    const uint64_t counts[COUNTS] = {
        [RECEIVED] = in.arrivals.received,
        [FAILED] = in.arrivals.oversized + in.intake.malformed,
        [IGNORED] = in.denied,
        [METADATA] = in.intake.metadata,
        [VALUES] = in.intake.values,
        [REQUESTS] = in.intake.requests,
        [SENT] = out.metadata + out.values + out.requests,
        [SENT_METADATA] = out.metadata,
        [SENT_VALUES] = out.values,
        [SENT_REQUESTS] = out.requests,
        [SEND_FAILED] = out.failed,
        [MALFORMED] = in.arrivals.oversized + in.intake.malformed,
        [DENIED] = in.denied,
        [REFUSED] = in.intake.refused,
        [OVERRUN] = in.arrivals.overrun,
        [CLIENTS] = in.clients_dropped,
    };

    for (int i = 0; i < GANGLIAS_COUNTS; i++) {
        if (source->metrics[i].wanted) {
            metric_set_number(&source->metrics[i], counts[i] - status->reported[i]);
            status->reported[i] = counts[i];
        }
    }
    for (int i = GANGLIAS_COUNTS; i < COUNTS; i++)
        metric_set_number(&source->metrics[i], (uint32_t)counts[i]);
    metric_set_number(&source->metrics[HOSTS], model_counts(status->model).hosts);
    metric_set_number(&source->metrics[SERIES], model_counts(status->model).series);
}

static void destroy(struct source *source)
{
    free(source);
}

struct source *status_source_create(const struct announcer *announcer,
                                    const struct listeners *listeners, const struct model *model)
{
    struct status *status =
        source_allocate(sizeof *status, "gstatus_module", DESCRIPTIONS, METRICS);

    if (!status)
        return NULL;
    status->source.refresh = refresh;
    status->source.destroy = destroy;
    status->announcer = announcer;
    status->listeners = listeners;
    status->model = model;
    metric_set_text(&status->source.metrics[VERSION], VAGUS_VERSION);
    metric_set_text(&status->source.metrics[FULL_VERSION], "Vagus " VAGUS_VERSION);
    return &status->source;
}
