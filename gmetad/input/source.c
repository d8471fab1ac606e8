#include "input/source.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/net/socket.h"
#include "input/ingest.h"

enum {
    LONGEST_WAIT_SECONDS = 10, /* for a name, for a connection and its first byte, for the next */
    SHORTEST_WAIT_SECONDS = 3,
    SHORTEST_TRANSFER_SECONDS = 120,
    STEPS_TO_TRANSFER = 4,
    BYTES_A_TURN = 128 * 1024, /* about a millisecond of parsing */
    COMPRESSED_BYTES_A_TURN = 4096,
};

struct source {
    struct grid *grid;
    const struct source_config *config;
    struct resolver *resolver;
    struct problems *problems;
    struct problem problem;
    struct source_counts counts;
    struct event *metronome;

    /* The poll that is under way. */
    bool is_polling;
    size_t host; /* stays with the one that delivered */
    size_t hosts_tried;
    struct event *deadline;
    struct lookup *lookup;
    struct lookup_answer answer;
    size_t next_address;
    int socket;
    struct event *readable;
    struct xml_reader *reader; /* from the first byte on */
    struct ingest ingest;
};

static double patience(const struct source *source)
{
    return fmin(LONGEST_WAIT_SECONDS, fmax(SHORTEST_WAIT_SECONDS, source->config->step / 2.0));
}

static void hang_up(struct source *source)
{
    if (source->reader)
        source->counts.values += source->ingest.values;
    lookup_cancel(source->lookup);
    loop_free_event(source->readable);
    file_close(source->socket);
    xml_reader_destroy(source->reader);
    if (source->deadline)
        event_del(source->deadline);
    source->lookup = NULL;
    source->readable = NULL;
    source->socket = -1;
    source->reader = NULL;
}

static void succeed(struct source *source)
{
    const char *label = source->config->label;

    if (*source->ingest.fault.text)
        problem_raise(source->problems, &source->problem, "data_source \"%s\": %s", label,
                      source->ingest.fault.text);
    else
        problem_clear(source->problems, &source->problem, "data_source \"%s\" delivers again",
                      label);
    hang_up(source);
    source->is_polling = false;
    source->counts.polls++;
}

static void on_looked_up(void *context, const struct lookup_answer *answer);
static void on_readable(evutil_socket_t socket, short what, void *context);

static int connect_next(struct source *source, struct error *error)
{
    source->socket = socket_connect(&source->answer.addresses[source->next_address++], error);
    if (source->socket < 0)
        return -1;
    source->readable =
        event_new(source->grid->base, source->socket, EV_READ | EV_PERSIST, on_readable, source);
    if (!source->readable || event_add(source->readable, NULL) < 0)
        return error_no_memory(error);
    loop_after(source->deadline, patience(source));
    return 0;
}

/* If memory runs out here, the timeout will move on to the next host. */
static void look_up_host(struct source *source)
{
    source->answer.count = source->next_address = 0;
    source->lookup =
        lookup_start(source->resolver, &source->config->hosts[source->host], on_looked_up, source);
    loop_after(source->deadline, patience(source));
}

/* Tries the host's next address, else the next host. `error` tells of the last attempt. */
static void move_on(struct source *source, struct error *error)
{
    const struct source_config *config = source->config;
    const struct endpoint *failed = &config->hosts[source->host];
    bool is_last = source->hosts_tried + 1 == config->host_count;

    if (source->reader && is_last)
        ingest_salvage(&source->ingest);
    /* The host did answer, so its other addresses would give the same result. */
    if (source->reader)
        source->next_address = source->answer.count;
    for (hang_up(source); source->next_address < source->answer.count; hang_up(source))
        if (connect_next(source, error) == 0)
            return;

    log_debug("data_source \"%s\": %s port %u: %s", config->label, failed->host, failed->port,
              error->text);
    source->host = (source->host + 1) % config->host_count;
    source->hosts_tried++;
    if (!is_last) {
        look_up_host(source);
        return;
    }
    source->is_polling = false;
    source->counts.polls++;
    source->counts.failures++;
    problem_raise(source->problems, &source->problem, "data_source \"%s\": %s%s port %u: %s",
                  config->label, config->host_count > 1 ? "all its hosts fail, last " : "",
                  failed->host, failed->port, error->text);
}

static void on_looked_up(void *context, const struct lookup_answer *answer)
{
    struct source *source = context;
    struct error error = answer->error;

    source->lookup = NULL;
    source->answer = *answer;
    move_on(source, &error);
}

static int take(struct source *source, const void *bytes, size_t size, struct error *error)
{
    double now = clock_monotonic();
    double longest = fmax(SHORTEST_TRANSFER_SECONDS, STEPS_TO_TRANSFER * source->config->step);

    if (!source->reader) {
        ingest_begin(&source->ingest, source->grid, source->config, now);
        source->ingest.has_alternative = source->hosts_tried + 1 < source->config->host_count;
        if (!(source->reader = xml_reader_create(&INGEST_HANDLERS, &source->ingest)))
            return error_no_memory(error);
    }
    if (now - source->ingest.as_of > longest)
        return error_set(error, ETIMEDOUT, "its XML takes over %g s", longest);
    loop_after(source->deadline, patience(source));
    ingest_resume(&source->ingest);
    return xml_reader_feed(source->reader, bytes, size, error);
}

static void on_readable(evutil_socket_t socket, short what UNUSED, void *context)
{
    struct source *source = context;
    bool is_plain = source->reader && !xml_reader_is_compressed(source->reader);
    char bytes[BYTES_A_TURN];
    ssize_t size = read(socket, bytes, is_plain ? BYTES_A_TURN : COMPRESSED_BYTES_A_TURN);
    struct error error;

    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (size > 0 && take(source, bytes, (size_t)size, &error) == 0) {
        if (!xml_reader_is_complete(source->reader))
            return;
        if (source->ingest.has_hosts || !source->ingest.has_alternative) {
            succeed(source);
            return;
        }
        error_set(&error, ENODATA, "it knows of no host");
    }
    if (size < 0)
        error_set(&error, errno, "%s", strerror(errno));
    else if (size == 0)
        error_set(&error, EBADMSG,
                  source->reader ? "its XML is cut off"
                                 : "it closed without a reply; does it trust this host?");
    move_on(source, &error);
}

static void on_deadline(evutil_socket_t unused UNUSED, short what UNUSED, void *context)
{
    struct source *source = context;
    struct error error;

    error_set(&error, ETIMEDOUT, "%s for %g s",
              source->lookup ? "the name server has not answered" : "nothing has come",
              patience(source));
    move_on(source, &error);
}

static void on_beat(evutil_socket_t unused UNUSED, short what UNUSED, void *context)
{
    struct source *source = context;

    if (source->is_polling)
        return;
    source->is_polling = true;
    source->hosts_tried = 0;
    look_up_host(source);
}

struct source *source_create(struct grid *grid, const struct source_config *config,
                             struct resolver *resolver, struct problems *problems)
{
    struct source *source = malloc(sizeof *source);

    if (!source)
        return NULL;
    *source = (struct source){.grid = grid,
                              .config = config,
                              .resolver = resolver,
                              .problems = problems,
                              .metronome = loop_every(grid->base, config->step, on_beat, source),
                              .deadline = evtimer_new(grid->base, on_deadline, source),
                              .socket = -1};
    if (!source->metronome || !source->deadline) {
        source_destroy(source);
        return NULL;
    }
    on_beat(-1, EV_TIMEOUT, source);
    return source;
}

void source_destroy(struct source *source)
{
    if (!source)
        return;
    hang_up(source);
    loop_free_event(source->metronome);
    loop_free_event(source->deadline);
    problem_forget(source->problems, &source->problem);
    free(source);
}

struct source_counts source_counts(const struct source *source)
{
    return source->counts;
}
