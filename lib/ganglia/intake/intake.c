#include "ganglia/intake/intake.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "ganglia/intake/senders.h"
#include "ganglia/intake/undescribed.h"
#include "ganglia/sflow/collector.h"
#include "ganglia/sflow/wire.h"

struct intake {
    struct cluster *cluster;
    struct intake_observer observer;
    struct senders *senders;
    struct sflow_collector *sflow;
    struct undescribed *undescribed;
    struct intake_counts counts;
    struct complaint malformed;
    struct complaint refused;
    struct complaint overdue;
};

static const char *refusal_cause(int code)
{
    switch (code) {
    case ENOSPC:
        return "the cap on hosts or metrics is reached";
    case ENAMETOOLONG:
        return "a name or text in it is too long";
    case EINVAL:
        return "a name in it is empty";
    default:
        return strerror(code);
    }
}

static void refuse(struct intake *intake, const struct datagram *datagram, const char *source)
{
    intake->counts.refused++;
    log_complain(&intake->refused, "dropped the metric \"%.64s\" of %.64s: %s", datagram->name,
                 source, refusal_cause(errno));
}

static void on_overdue(void *context, const char *message)
{
    struct intake *intake = context;

    if (intake->observer.metadata_overdue)
        intake->observer.metadata_overdue(intake->observer.context, message);
    else if (message)
        log_complain(&intake->overdue, "%s", message);
    else
        log_recovered(&intake->overdue, "no more values are dropped for lack of metadata");
}

static void note_undescribed(struct intake *intake, const struct datagram *datagram,
                             const struct sender *sender, double now)
{
    char room[MODEL_NAME_SIZE], metric[MODEL_NAME_SIZE];
    const char *host = datagram->spoofed ? datagram_spoofed_name(datagram, room) : sender->name;

    intake->counts.undescribed++;
    if (datagram_metric_name(datagram, metric) == 0)
        undescribed_note(intake->undescribed, host, metric, now);
}

static void ask_for_metadata(const struct intake *intake, const struct datagram *datagram)
{
    struct datagram request = {.kind = DATAGRAM_REQUEST,
                               .host = datagram->host,
                               .name = datagram->name,
                               .spoofed = datagram->spoofed};

    if (intake->observer.metadata_missing)
        intake->observer.metadata_missing(intake->observer.context, &request);
}

static void apply(struct intake *intake, const struct datagram *datagram,
                  const struct sender *sender, double now)
{
    switch (cluster_apply(intake->cluster, datagram, sender->name, sender->address, now)) {
    case APPLY_DONE:
        break;
    case APPLY_WANTS_METADATA:
        ask_for_metadata(intake, datagram);
        break;
    case APPLY_LACKS_METADATA:
        note_undescribed(intake, datagram, sender, now);
        ask_for_metadata(intake, datagram);
        break;
    case APPLY_REFUSED:
        refuse(intake, datagram, datagram->spoofed ? datagram->host : sender->name);
        break;
    }
}

static void replay(void *context, const struct sender *sender, const void *bytes, size_t size)
{
    struct datagram_storage storage;
    struct datagram datagram;

    if (datagram_decode(bytes, size, &datagram, &storage) == 0)
        apply(context, &datagram, sender, clock_monotonic());
}

static void drop_malformed(struct intake *intake, const struct address *sender, size_t size,
                           const char *cause)
{
    char text[ADDRESS_TEXT_SIZE];

    intake->counts.malformed++;
    log_complain(&intake->malformed, "dropped %zu bytes from %s: %s", size,
                 address_host_text(sender, text), cause);
}

static void take_sflow(struct intake *intake, const struct address *sender, const void *bytes,
                       size_t size, double now)
{
    char text[ADDRESS_TEXT_SIZE];
    int failure = sflow_collect(intake->sflow, bytes, size, now) < 0 ? errno : 0;

    if (failure == EBADMSG) {
        drop_malformed(intake, sender, size, "not a whole sFlow datagram");
        return;
    }
    intake->counts.values++;
    if (failure) {
        intake->counts.refused++;
        log_complain(&intake->refused, "dropped sFlow counters from %s: %s",
                     address_host_text(sender, text), refusal_cause(failure));
    }
}

void intake_take(void *context, const struct address *sender, const void *bytes, size_t size,
                 double now)
{
    static const struct sender spoofed = {.name = ""};
    struct intake *intake = context;
    struct datagram_storage storage;
    struct datagram datagram;
    char text[ADDRESS_TEXT_SIZE];

    if (sflow_is_meant(bytes, size)) {
        take_sflow(intake, sender, bytes, size, now);
        return;
    }
    if (datagram_decode(bytes, size, &datagram, &storage) < 0) {
        drop_malformed(intake, sender, size,
                       errno == E2BIG ? "it has over 32 extras" : "not a whole Ganglia datagram");
        return;
    }
    if (datagram.kind == DATAGRAM_REQUEST) {
        intake->counts.requests++;
        if (intake->observer.metadata_requested)
            intake->observer.metadata_requested(intake->observer.context, &datagram);
        return;
    }
    if (datagram.kind == DATAGRAM_METADATA)
        intake->counts.metadata++;
    else
        intake->counts.values++;

    const struct sender *known =
        datagram.spoofed ? &spoofed : senders_identify(intake->senders, sender, bytes, size);
    if (known)
        apply(intake, &datagram, known, now);
    else if (errno != EINPROGRESS)
        refuse(intake, &datagram, address_host_text(sender, text));
}

struct intake *intake_create(struct event_base *base, struct cluster *cluster,
                             const struct intake_observer *observer)
{
    struct intake *intake = calloc(1, sizeof *intake);

    if (!intake)
        return NULL;
    intake->cluster = cluster;
    if (observer)
        intake->observer = *observer;
    intake->senders = senders_create(base, cluster, replay, intake);
    intake->sflow = sflow_collector_create(cluster);
    intake->undescribed = undescribed_create(base, cluster, on_overdue, intake);
    if (!intake->senders || !intake->sflow || !intake->undescribed) {
        intake_destroy(intake);
        return NULL;
    }
    return intake;
}

void intake_destroy(struct intake *intake)
{
    if (!intake)
        return;
    senders_destroy(intake->senders);
    sflow_collector_destroy(intake->sflow);
    undescribed_destroy(intake->undescribed);
    free(intake);
}

void intake_configure_sflow(struct intake *intake, const struct sflow_settings *settings)
{
    sflow_collector_configure(intake->sflow, settings);
}

struct intake_counts intake_counts(const struct intake *intake)
{
    return intake->counts;
}
