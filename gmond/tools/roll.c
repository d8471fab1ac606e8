#include "tools/roll.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/net/address.h"
#include "ganglia/datagram/value.h"
#include "ganglia/xml/reader.h"

/* Ganglia's gstat has this one limit for every host. */
enum { DEAD_AFTER_SECONDS = 60 };
enum { PATIENCE_SECONDS = 30, MOST_ADDRESSES = 16 };

static const char *const FIGURE_NAMES[FIGURES] = {
    [CPU_NUM] = "cpu_num",   [PROC_RUN] = "proc_run",   [PROC_TOTAL] = "proc_total",
    [LOAD_ONE] = "load_one", [LOAD_FIVE] = "load_five", [LOAD_FIFTEEN] = "load_fifteen",
    [CPU_USER] = "cpu_user", [CPU_NICE] = "cpu_nice",   [CPU_SYSTEM] = "cpu_system",
    [CPU_IDLE] = "cpu_idle", [CPU_WIO] = "cpu_wio",
};

/* Names come from the network, and go to a terminal or into a host file. */
static char *printable_copy(struct roll *roll, const char *text)
{
    char *copy = strdup(text);

    for (char *byte = copy; byte && *byte; byte++) {
        if ((unsigned char)*byte < ' ' || *byte == 0x7f)
            *byte = '?';
    }
    roll->out_of_memory |= !copy;
    return copy;
}

static void on_group(void *context, const struct xml_group *group)
{
    struct roll *roll = context;

    free(roll->cluster);
    roll->cluster = printable_copy(roll, group->name);
    roll->localtime = group->localtime;
}

static void on_host(void *context, const struct xml_host *host)
{
    struct roll *roll = context;

    if (array_reserve(&roll->hosts, roll->hosts.count + 1) < 0) {
        roll->out_of_memory = true;
        return;
    }
    roll->hosts.items[roll->hosts.count++] =
        (struct roll_host){.name = printable_copy(roll, host->name),
                           .address = printable_copy(roll, host->address),
                           .reported = roll->localtime - host->age,
                           .dead = host->age >= DEAD_AFTER_SECONDS};
}

static void on_metric(void *context, const struct xml_metric *metric)
{
    struct roll *roll = context;

    if (roll->hosts.count == 0)
        return;

    struct roll_host *host = &roll->hosts.items[roll->hosts.count - 1];
    if (strcmp(metric->metadata.name, "gexec") == 0)
        host->gexec = strcmp(metric->value, "ON") == 0;
    for (int figure = 0; figure < FIGURES; figure++) {
        if (strcmp(metric->metadata.name, FIGURE_NAMES[figure]) == 0)
            host->figures[figure] = fmax(number_from_text(metric->value), 0);
    }
}

static double rank(const struct roll_host *host)
{
    return host->dead ? -(double)host->reported : host->figures[LOAD_ONE] - host->figures[CPU_NUM];
}

static int compare(const void *one, const void *other)
{
    const struct roll_host *left = one, *right = other;

    if (left->dead != right->dead)
        return left->dead - right->dead;
    if (rank(left) != rank(right))
        return rank(left) < rank(right) ? -1 : 1;
    return strcmp(left->name, right->name);
}

static int dial(const char *host, uint16_t port, struct error *error)
{
    struct address addresses[MOST_ADDRESSES];
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    int count = address_resolve(host, port, AF_UNSPEC, addresses, MOST_ADDRESSES, error);

    for (int i = 0; i < count; i++) {
        int connection = socket(addresses[i].any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

        if (connection >= 0 &&
            setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
            setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0 &&
            connect(connection, &addresses[i].any, address_size(&addresses[i])) == 0)
            return connection;
        if (errno == EINPROGRESS)
            errno = ETIMEDOUT;
        error_system(error, "cannot connect");
        file_close(connection);
    }
    return -1;
}

static int read_document(int connection, struct xml_reader *reader, struct error *error)
{
    char bytes[64 << 10];

    for (bool any = false; !xml_reader_is_complete(reader); any = true) {
        ssize_t got = read(connection, bytes, sizeof bytes);

        if (got < 0 && errno == EAGAIN)
            errno = ETIMEDOUT;
        if (got < 0)
            return error_system(error, "cannot read");
        if (got == 0)
            return error_set(error, EBADMSG,
                             any ? "the XML is cut off" : "it sent nothing; does an acl deny us?");
        if (xml_reader_feed(reader, bytes, got, error) < 0)
            return -1;
    }
    return 0;
}

int roll_fetch(const char *host, uint16_t port, struct roll *roll, struct error *error)
{
    static const struct xml_handlers handlers = {
        .group_begins = on_group, .host = on_host, .metric = on_metric};
    struct xml_reader *reader = xml_reader_create(&handlers, roll);
    int connection = reader ? dial(host, port, error) : error_no_memory(error);
    int status = connection >= 0 ? read_document(connection, reader, error) : -1;

    file_close(connection);
    xml_reader_destroy(reader);
    if (roll->out_of_memory)
        return error_no_memory(error);
    array_sort(&roll->hosts, compare);
    return status;
}

void roll_release(struct roll *roll)
{
    for (size_t i = 0; i < roll->hosts.count; i++) {
        free(roll->hosts.items[i].name);
        free(roll->hosts.items[i].address);
    }
    array_release(&roll->hosts);
    free(roll->cluster);
}
