#include "ganglia/intake/intake.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "ganglia/intake/senders.h"

struct intake {
    struct cluster *cluster;
    struct intake_observer observer;
    struct senders *senders;
    struct intake_counts counts;
    struct complaint malformed;
    struct complaint refused;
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

static void apply(struct intake *intake, const struct datagram *datagram,
                  const struct sender *sender, double now)
{
    switch (cluster_apply(intake->cluster, datagram, sender->name, sender->address, now)) {
    case APPLY_DONE:
        break;
    case APPLY_LACKS_METADATA:
        intake->counts.undescribed++;
        if (intake->observer.metadata_missing) {
            struct datagram request = {.kind = DATAGRAM_REQUEST,
                                       .host = datagram->host,
                                       .name = datagram->name,
                                       .spoofed = datagram->spoofed};

            intake->observer.metadata_missing(intake->observer.context, &request);
        }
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

void intake_take(void *context, const struct address *sender, const void *bytes, size_t size,
                 double now)
{
    static const struct sender spoofed = {.name = ""};
    struct intake *intake = context;
    struct datagram_storage storage;
    struct datagram datagram;
    char text[ADDRESS_TEXT_SIZE];

    if (datagram_decode(bytes, size, &datagram, &storage) < 0) {
        const char *cause =
            errno == E2BIG ? "it has over 32 extras" : "not a whole Ganglia datagram";

        intake->counts.malformed++;
        log_complain(&intake->malformed, "dropped %zu bytes from %s: %s", size,
                     address_host_text(sender, text), cause);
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
    if (!intake->senders) {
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
    free(intake);
}

struct intake_counts intake_counts(const struct intake *intake)
{
    return intake->counts;
}
