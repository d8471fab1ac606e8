#include "ganglia/sflow/collector.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "ganglia/datagram/labels.h"
#include "ganglia/sflow/agents.h"

/* Over more lost samples than this, a counter of 32 bits may have wrapped unseen. */
enum { TMAX = 60, MOST_LOST_SAMPLES = 7 };

struct sflow_collector {
    struct cluster *cluster;
    struct sflow_settings settings;
    struct sflow_agents *agents;
};

/* One sample, on its way into the model. */
struct visit {
    const struct sflow_settings *settings;
    struct unpack records[SFLOW_RECORD_COUNT]; /* failed unless they are there and wanted */
    bool is_about[SFLOW_SUBJECTS];
    bool has_identity;
    struct sflow_identity identity;
    char index[sizeof "4294967295"];

    struct host *host;
    double now;
    int failure; /* an errno */
};

/* What tells a subject from others of its kind on the host, or NULL. */
static const char *instance_of(const struct visit *visit, enum sflow_subject subject)
{
    if (subject == SFLOW_HOST || (subject != SFLOW_VM && !visit->settings->multiple[subject]))
        return NULL;
    if (subject == SFLOW_HTTP || subject == SFLOW_MEMCACHE)
        return visit->index;
    if (!visit->has_identity || visit->is_about[SFLOW_HOST])
        return NULL;
    return visit->identity.name[0] ? visit->identity.name : visit->index;
}

/* `metadata` lacks only its extras and times. */
static void publish(struct visit *visit, enum sflow_subject subject, struct metadata metadata,
                    const char *group, const char *title, const struct value *value)
{
    const char *instance = instance_of(visit, subject);
    char name[2 * MODEL_NAME_SIZE], own_title[2 * MODEL_NAME_SIZE];
    struct extra extras[] = {
        {"GROUP", group},
        {"TITLE", instance ? own_title : title},
        {FAMILY_EXTRA, metadata.name},
        {subject == SFLOW_VM ? LABEL_EXTRA_PREFIX "vm" : LABEL_EXTRA_PREFIX "program", instance},
    };

    if (instance) {
        snprintf(name, sizeof name, "%s.%s", instance, metadata.name);
        snprintf(own_title, sizeof own_title, "%s: %s", instance, title);
        metadata.name = name;
    }
    metadata.tmax = TMAX;
    metadata.dmax = SFLOW_EXPIRY_SECONDS;
    metadata.extras = extras;
    metadata.extra_count = instance ? 4 : 2;

    struct series *series = host_describe_series(visit->host, &metadata, visit->now);
    if (!series || series_set_value(series, value, visit->now) < 0)
        visit->failure = errno;
}

static void publish_text(struct visit *visit, enum sflow_subject subject, const char *name,
                         const char *title, const char *text)
{
    struct metadata metadata = {
        .name = name, .units = "", .type = METRIC_STRING, .slope = SLOPE_ZERO};

    if (text[0])
        publish(visit, subject, metadata, subject == SFLOW_JVM ? "jvm" : "system", title,
                &(struct value){VALUE_STRING, "%s", .text = text});
}

static void publish_identity(struct visit *visit)
{
    const struct sflow_identity *identity = &visit->identity;

    if (visit->is_about[SFLOW_HOST]) {
        publish_text(visit, SFLOW_HOST, "os_name", "Operating System", identity->os_name);
        publish_text(visit, SFLOW_HOST, "os_release", "Operating System Release",
                     identity->release);
        publish_text(visit, SFLOW_HOST, "machine_type", "Machine Type", identity->machine_type);
        publish_text(visit, SFLOW_HOST, "uuid", "UUID", identity->uuid);
    }
    if (visit->is_about[SFLOW_JVM])
        publish_text(visit, SFLOW_JVM, "jvm_release", "Java Release", identity->release);
}

static void publish_record(struct visit *visit, const struct sflow_interval *interval)
{
    const struct sflow_record *record = interval->record;

    for (size_t i = 0; i < interval->now.count; i++) {
        const struct sflow_field *field = &record->fields[i];
        struct metadata metadata = {.name = field->name,
                                    .units = field->units,
                                    .type = sflow_type_of(field),
                                    .slope = field->slope};
        struct value value;

        if (sflow_measure(interval, i, &value))
            publish(visit, record->subject, metadata, field->group ? field->group : record->group,
                    field->title, &value);
    }
}

/* The seconds since the source's last sample, or 0 if its counters cannot be compared with that
 * sample's. It uses the agent's own clock, which is free of the network's delays, and ours only if
 * the agent's has not advanced. */
static double seconds_since_last(const struct sflow_source *source,
                                 const struct sflow_datagram *datagram,
                                 const struct sflow_sample *sample, double now)
{
    uint32_t lost = sample->sequence - source->sequence - 1;
    uint32_t milliseconds = datagram->uptime - source->uptime;

    if (!source->has_sample || datagram->sequence == 1 || sample->sequence == 1 ||
        lost > MOST_LOST_SAMPLES || milliseconds > INT32_MAX)
        return 0;
    return milliseconds > 0 ? milliseconds / 1e3 : now - source->heard;
}

static void take_records(struct visit *visit, struct sflow_source *source, double seconds)
{
    for (size_t i = 0; i < SFLOW_RECORD_COUNT; i++) {
        struct sflow_readings **last = &source->readings[i];

        if (visit->records[i].failed) {
            free(*last);
            *last = NULL;
            continue;
        }

        struct sflow_interval interval = {
            .record = &SFLOW_RECORDS[i], .seconds = seconds, .wall = clock_wall()};
        if (*last && seconds > 0)
            interval.before = **last;
        sflow_read_fields(interval.record, visit->records[i], &interval.now);
        publish_record(visit, &interval);
        if (*last || (*last = malloc(sizeof **last)))
            **last = interval.now;
    }
}

static bool has_record(const struct sflow_sample *sample, uint32_t tag)
{
    return !sflow_find_record(sample, tag).failed;
}

/* Returns whether there are any. */
static bool find_wanted_records(struct visit *visit, const struct sflow_sample *sample)
{
    bool any = false;

    for (size_t i = 0; i < SFLOW_RECORD_COUNT; i++) {
        const struct sflow_record *record = &SFLOW_RECORDS[i];
        struct unpack *found = &visit->records[i];

        *found = sflow_find_record(sample, record->tag);
        if (found->failed ||
            (record->subject != SFLOW_HOST && !visit->settings->accept[record->subject]) ||
            (record->only_with && !has_record(sample, record->only_with)) ||
            (record->never_with && has_record(sample, record->never_with)))
            found->failed = true;
        else
            any = visit->is_about[record->subject] = true;
    }
    return any;
}

/* Returns 0 or an errno. */
static int take_sample(struct sflow_collector *collector, const struct sflow_datagram *datagram,
                       const struct sflow_sample *sample, double now)
{
    size_t most_hosts = model_settings(collector->cluster->model)->most_hosts;
    struct visit visit = {.settings = &collector->settings, .now = now};

    if (!find_wanted_records(&visit, sample))
        return 0;
    visit.has_identity = sflow_read_identity(sample, &visit.identity);
    snprintf(visit.index, sizeof visit.index, "%u", sample->source_index);

    bool names_host = visit.has_identity && visit.is_about[SFLOW_HOST] && visit.identity.name[0];
    const char *name = sflow_agents_name(collector->agents, datagram->agent,
                                         names_host ? visit.identity.name : NULL, most_hosts, now);
    if (!name)
        return names_host ? errno : 0;

    struct sflow_source *source;
    if (!(visit.host = cluster_add_host(collector->cluster, name, datagram->agent, now)) ||
        !(source = sflow_agents_source(collector->agents, datagram, sample, most_hosts)))
        return errno;

    /* A relay, or a second channel, may bring it again. */
    if (source->has_sample && source->sequence == sample->sequence &&
        source->uptime == datagram->uptime)
        return 0;
    if (visit.has_identity)
        publish_identity(&visit);
    take_records(&visit, source, seconds_since_last(source, datagram, sample, now));
    if (names_host && (visit.host->started == 0 || datagram->uptime < source->uptime))
        host_set_started(visit.host, (uint32_t)(clock_wall() - datagram->uptime / 1e3));
    source->has_sample = true;
    source->sequence = sample->sequence;
    source->uptime = datagram->uptime;
    source->heard = now;
    host_hear(visit.host, now);
    return visit.failure;
}

int sflow_collect(struct sflow_collector *collector, const void *bytes, size_t size, double now)
{
    struct sflow_datagram datagram;
    int failure = 0;

    if (sflow_open(bytes, size, &datagram) < 0)
        return -1;
    sflow_agents_expire(collector->agents, now);
    for (struct sflow_sample sample; sflow_next_sample(&datagram, &sample);) {
        int code = take_sample(collector, &datagram, &sample, now);

        failure = code ? code : failure;
    }
    errno = failure;
    return failure ? -1 : 0;
}

struct sflow_collector *sflow_collector_create(struct cluster *cluster)
{
    struct sflow_collector *collector = malloc(sizeof *collector);

    if (!collector)
        return NULL;
    *collector = (struct sflow_collector){
        .cluster = cluster, .settings = SFLOW_DEFAULTS, .agents = sflow_agents_create()};
    if (collector->agents)
        return collector;
    free(collector);
    return NULL;
}

void sflow_collector_configure(struct sflow_collector *collector,
                               const struct sflow_settings *settings)
{
    collector->settings = *settings;
}

void sflow_collector_destroy(struct sflow_collector *collector)
{
    if (!collector)
        return;
    sflow_agents_destroy(collector->agents);
    free(collector);
}
