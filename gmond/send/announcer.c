#include "send/announcer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/log.h"
#include "base/loop.h"
#include "send/message.h"
#include "send/outlet.h"

enum { MOST_REQUESTS_A_SECOND = 200 };

static const double UNASKED_REPEAT_SECONDS = 40;
static const double LEAST_BETWEEN_ANSWERS_SECONDS = 5;
static const double COUNT_IS_FRESH_SECONDS = 1;

struct publication {
    struct announcer *announcer;
    struct metric_description *description;
    struct reading latest; /* its text is ours */
    double read_at;        /* kept for a counter */
    bool described;
    bool has_rival; /* of its name, to which it yields */
    bool current;   /* receivers hold a value, and no text has changed since */
    double sent_number;
    UT_hash_handle hh;
};

struct announcer {
    struct speaker speaker;
    struct outlet *outlet;
    struct publication *publications;
    struct pack datagram;
    struct announcer_counts counts;
    struct complaint oversized;

    struct event *repeat;
    struct event *answer;
    double interval, created, devices_repeated, last_answer;

    double second_of_requests;
    unsigned requests_in_it;
};

/* Devices have hundreds of metrics, so theirs may be sorted by size. That keeps the order that
 * matters: a metric's values have one size, and its metadata is larger. */
static int send_datagrams(struct publication *publication, struct error *error)
{
    struct announcer *announcer = publication->announcer;
    const struct metric_description *description = publication->description;
    struct pack *out = &announcer->datagram;

    if (!publication->described) {
        if (message_describe(&announcer->speaker, description, out, error) < 0)
            return -1;
        publication->described = true;
        announcer->counts.metadata++;
        outlet_send(announcer->outlet, out, description->is_of_device);
    }
    if (message_report(&announcer->speaker, description, &publication->latest, out, error) < 0)
        return -1;
    announcer->counts.values++;
    outlet_send(announcer->outlet, out, description->is_of_device);
    return 0;
}

void publication_send(struct publication *publication)
{
    struct announcer *announcer = publication->announcer;
    struct error error;

    if (publication->latest.kind == READING_NONE || publication->has_rival)
        return;
    if (send_datagrams(publication, &error) < 0) {
        announcer->counts.failed++;
        log_complain(&announcer->oversized, "%s, and is not sent", error.text);
    }
    publication->current = true;
    publication->sent_number = publication->latest.number;
}

double publication_set(struct publication *publication, const struct reading *reading)
{
    struct reading *latest = &publication->latest;

    if (reading->kind != latest->kind ||
        (reading->kind == READING_TEXT && strcmp(reading->text, latest->text) != 0)) {
        free((char *)latest->text);
        *latest = (struct reading){.kind = reading->kind};
        if (reading->kind == READING_TEXT && !(latest->text = strdup(reading->text)))
            latest->kind = READING_NONE;
        publication->current = false;
    }
    if (latest->kind == READING_NONE)
        return NAN;
    latest->number = reading->number;
    if (metric_is_counter(publication->description))
        publication->read_at = clock_monotonic();
    return publication->current ? fabs(latest->number - publication->sent_number) : INFINITY;
}

/* Repeating a counter's old value with a new time would distort its rate, so it waits for its next
 * reading. */
static void repeat(struct announcer *announcer, bool with_devices)
{
    double fresh_from = clock_monotonic() - COUNT_IS_FRESH_SECONDS;

    for (struct publication *each = announcer->publications; each; each = each->hh.next) {
        if (each->description->is_of_device && !with_devices)
            continue;
        each->described = each->current = false;
        if (!metric_is_counter(each->description) || each->read_at >= fresh_from)
            publication_send(each);
    }
}

/* In its first minutes it repeats all, for a receiver that was started together with it. */
static void on_repeat(evutil_socket_t socket UNUSED, short what UNUSED, void *context)
{
    struct announcer *announcer = context;
    double now = clock_monotonic(),
           since = now - announcer->devices_repeated + announcer->interval / 2;
    bool with_devices =
        since >= DEVICES_REPEAT_SECONDS || now - announcer->created < DEVICES_REPEAT_SECONDS;

    if (with_devices)
        announcer->devices_repeated = now;
    repeat(announcer, with_devices);
}

static void on_restored(void *announcer)
{
    repeat(announcer, true);
}

static void on_answer(evutil_socket_t socket UNUSED, short what UNUSED, void *context)
{
    struct announcer *announcer = context;

    announcer->last_answer = clock_monotonic();
    repeat(announcer, true);
}

/* Ganglia asks for a host by its name in DNS, which may be the longer or the shorter one. */
static bool names_us(const struct speaker *speaker, const struct datagram *request)
{
    size_t length = strcspn(speaker->name, ".");

    if (request->spoofed || speaker->spoof)
        return speaker->spoof && strcmp(request->host, speaker->spoof) == 0;
    return strcspn(request->host, ".") == length &&
           strncasecmp(request->host, speaker->name, length) == 0;
}

void announcer_answer(void *context, const struct datagram *request)
{
    struct announcer *announcer = context;
    struct publication *publication;

    HASH_FIND_STR(announcer->publications, request->name, publication);
    if (!publication)
        return;
    publication->described = false;

    /* A receiver that has restarted asks all hosts at once, so each waits a different time before
     * it answers. */
    if (names_us(&announcer->speaker, request) && !evtimer_pending(announcer->answer, NULL)) {
        double rest = announcer->last_answer + LEAST_BETWEEN_ANSWERS_SECONDS - clock_monotonic();
        uint64_t chance = hash_bytes(&announcer->counts, sizeof announcer->counts);

        loop_after(announcer->answer, fmax(rest, 0) + chance % 1000 / 1000.0);
    }
}

void announcer_ask(void *context, const struct datagram *request)
{
    struct announcer *announcer = context;
    double second = floor(clock_monotonic());

    if (second != announcer->second_of_requests) {
        announcer->second_of_requests = second;
        announcer->requests_in_it = 0;
    }
    if (announcer->requests_in_it == MOST_REQUESTS_A_SECOND)
        return;
    announcer->requests_in_it++;
    announcer->counts.requests++;
    pack_reset(&announcer->datagram);
    datagram_encode(request, &announcer->datagram);
    outlet_send(announcer->outlet, &announcer->datagram, false);
}

static void find_rivals(struct announcer *announcer, const char *name)
{
    bool has_rival = false;

    for (const struct publication *each = announcer->publications; each; each = each->hh.next)
        has_rival |= !each->description->is_of_device && !each->description->spoof &&
                     strcmp(each->description->name, name) == 0;
    for (struct publication *each = announcer->publications; each; each = each->hh.next) {
        if (each->description->is_of_device && strcmp(each->description->name, name) == 0) {
            each->has_rival = has_rival;
            each->described = false;
        }
    }
}

/* Plugins may send one name for thousands of other hosts, so those are not searched for. */
static bool has_namesake(const struct announcer *announcer,
                         const struct metric_description *description)
{
    struct publication *found = NULL;

    if (!description->spoof)
        HASH_FIND_STR(announcer->publications, description->name, found);
    return found != NULL;
}

struct publication *publication_create(struct announcer *announcer,
                                       const struct metric_description *description)
{
    struct publication *publication = calloc(1, sizeof *publication);

    if (!publication)
        return NULL;
    publication->announcer = announcer;
    publication->description = metric_description_copy(description);
    if (publication->description) {
        const char *name = publication->description->name;
        bool is_second = has_namesake(announcer, description);

        HASH_ADD_KEYPTR(hh, announcer->publications, name, strlen(name), publication);
        if (is_second)
            find_rivals(announcer, name);
        if (!HASH_ADD_FAILED(publication))
            return publication;
    }
    free(publication->description);
    free(publication);
    return NULL;
}

void publication_destroy(struct publication *publication)
{
    if (!publication)
        return;
    HASH_DELETE(hh, publication->announcer->publications, publication);
    if (has_namesake(publication->announcer, publication->description))
        find_rivals(publication->announcer, publication->description->name);
    free((char *)publication->latest.text);
    free(publication->description);
    free(publication);
}

const struct metric_description *publication_description(const struct publication *publication)
{
    return publication->description;
}

struct announcer_counts announcer_counts(const struct announcer *announcer)
{
    struct announcer_counts counts = announcer->counts;

    counts.failed += outlet_failures(announcer->outlet);
    return counts;
}

/* A receiver sends its requests on its own send channels, so they reach us only through a multicast
 * group that we hear. */
double announcer_repeat_interval(const struct config *config)
{
    bool askable = !config->deaf;

    for (size_t i = 0; i < config->senders.count; i++)
        askable &= config_hears_group(config, &config->senders.items[i]);
    if (config->metadata_interval > 0)
        return config->metadata_interval;
    return askable ? 0 : UNASKED_REPEAT_SECONDS;
}

struct announcer *announcer_create(struct event_base *base, const struct config *config)
{
    struct announcer *announcer = calloc(1, sizeof *announcer);
    double interval = announcer_repeat_interval(config);

    if (!announcer)
        return NULL;
    announcer->speaker = speaker_of(config);
    announcer->interval = interval;
    announcer->created = announcer->devices_repeated = clock_monotonic();
    announcer->last_answer = -INFINITY;
    announcer->outlet = outlet_create(base, config, on_restored, announcer);
    announcer->answer = evtimer_new(base, on_answer, announcer);
    if (interval > 0)
        announcer->repeat = loop_every(base, interval, on_repeat, announcer);
    if (announcer->outlet && announcer->answer && (announcer->repeat || interval == 0))
        return announcer;
    announcer_destroy(announcer);
    return NULL;
}

void announcer_destroy(struct announcer *announcer)
{
    if (!announcer)
        return;
    outlet_destroy(announcer->outlet);
    loop_free_event(announcer->answer);
    loop_free_event(announcer->repeat);
    pack_release(&announcer->datagram);
    free(announcer);
}
