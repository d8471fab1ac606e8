/* gmetric: sends one metric on the channels of gmond.conf. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/log.h"
#include "base/parse.h"
#include "plugin/sample.h"
#include "send/message.h"
#include "send/route.h"

enum { USUAL_TMAX = 60 };

static const char HELP[] =
    "Usage: gmetric -n NAME -v VALUE -t TYPE [OPTION...]\n"
    "Sends one metric on the udp_send_channels of gmond.conf.\n"
    "\n"
    "  -c, --conf=FILE     the configuration [" CONFIG_USUAL_PATH "]\n"
    "  -n, --name=TEXT\n"
    "  -v, --value=TEXT\n"
    "  -t, --type=TYPE     string, int8, uint8, int16, uint16, int32, uint32, float or double\n"
    "  -u, --units=TEXT\n"
    "  -s, --slope=SLOPE   zero, positive (a counter), negative, both or derivative [both]\n"
    "  -x, --tmax=SECONDS  the longest time between two values [60]\n"
    "  -d, --dmax=SECONDS  the silence after which it expires; 0 for never [0]\n"
    "  -g, --group=A,B     the groups to show it in\n"
    "  -L, --label=KEY=VALUE  such as gpu=0; may be repeated. Labels join the name\n"
    "  -F, --family=TEXT   the family that it is one of; the name then stays as it is\n"
    "  -C, --cluster=TEXT\n"
    "  -D, --desc=TEXT\n"
    "  -T, --title=TEXT\n"
    "  -S, --spoof=IP:NAME  send it for another host\n"
    "  -H, --heartbeat     send that host's heartbeat in place of a metric\n"
    "  -h, --help\n"
    "  -V, --version\n";

static const char LETTERS[] = "c:n:v:t:u:s:x:d:g:L:F:C:D:T:S:HhV";

static const struct option OPTIONS[] = {
    {"conf", required_argument, NULL, 'c'},
    {"name", required_argument, NULL, 'n'},
    {"value", required_argument, NULL, 'v'},
    {"type", required_argument, NULL, 't'},
    {"units", required_argument, NULL, 'u'},
    {"slope", required_argument, NULL, 's'},
    {"tmax", required_argument, NULL, 'x'},
    {"dmax", required_argument, NULL, 'd'},
    {"group", required_argument, NULL, 'g'},
    {"label", required_argument, NULL, 'L'},
    {"family", required_argument, NULL, 'F'},
    {"cluster", required_argument, NULL, 'C'},
    {"desc", required_argument, NULL, 'D'},
    {"title", required_argument, NULL, 'T'},
    {"spoof", required_argument, NULL, 'S'},
    {"heartbeat", no_argument, NULL, 'H'},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {0},
};

/* The values of the options, by their letters. */
struct call {
    const char *given[128];
    char *labels[METRIC_MOST_LABELS];
    size_t label_count; /* goes on past those that fit */
};

static int read_seconds(const char *flag, const char *text, uint32_t *seconds, struct error *error)
{
    long long value = *seconds;

    if (text && parse_integer(text, 0, UINT32_MAX, &value, error) < 0)
        return error_prefix(error, "%s: ", flag);
    *seconds = value;
    return 0;
}

/* As in Ganglia, NaN and infinity pass: receivers take them as unknown. */
static bool spells_number(const char *text)
{
    char *end;

    strtod(text, &end);
    return end > text && !end[strspn(end, " \t\r\n")];
}

static int describe(const struct call *call, struct metric_description *description,
                    struct error *error)
{
    const char *const *given = call->given;

    if (!given['n'] || !given['n'][0] || !given['v'] || !given['t'])
        return error_set(error, EINVAL,
                         "it needs --name, --value and --type; see `gmetric --help`");
    if (strlen(given['n']) >= MODEL_NAME_SIZE)
        return error_set(error, EINVAL, "--name: it is over %d bytes", MODEL_NAME_SIZE - 1);
    if (metric_type_parse(given['t'], &description->type) < 0)
        return error_set(error, EINVAL, "--type: \"%s\" is no type; try double or string",
                         given['t']);
    if (description->type != METRIC_STRING && !spells_number(given['v']))
        return error_set(error, EINVAL, "--value: \"%s\" is no number, as --type %s needs",
                         given['v'], given['t']);

    /* Ganglia's gmetric accepts any word here, and scripts rely on that. */
    if (given['s'] && metric_slope_parse(given['s'], &description->slope) < 0) {
        log_warning("--slope: \"%s\" is no slope, and is sent as unspecified", given['s']);
        description->slope = SLOPE_UNSPECIFIED;
    }
    description->name = given['n'];
    description->units = given['u'];
    description->groups = given['g'];
    description->title = given['T'];
    description->summary = given['D'];
    if (read_seconds("--tmax", given['x'], &description->tmax, error) < 0)
        return -1;
    return read_seconds("--dmax", given['d'], &description->dmax, error);
}

static int add_labels(const struct call *call, struct sample *sample, struct error *error)
{
    const char *family = call->given['F'];

    if (!family && call->label_count == 0)
        return 0;
    if (call->label_count > METRIC_MOST_LABELS)
        return error_set(error, E2BIG, "--label: there are over %d", METRIC_MOST_LABELS);
    for (size_t i = 0; i < call->label_count; i++) {
        char *value = call->labels[i];
        const char *key = strsep(&value, "=");

        if (!value || !label_key_is_valid(key))
            return error_set(error, EINVAL,
                             "--label: write it as KEY=VALUE, with a key of letters, digits and _");
        sample_add_label(sample, key, value, NULL);
    }
    sample->family = family ? family : call->given['n'];
    sample->own_name = family ? call->given['n'] : NULL;
    sample->was_flat = family != NULL;
    if (!family)
        sample->description.name = sample->name;
    return sample_compose(sample, error);
}

static int send_on(const struct send_channel *channel, const struct pack datagrams[2],
                   struct error *error)
{
    struct route route;
    int status = route_open(channel, &route, error);

    for (int i = 0; i < 2 && status == 0; i++) {
        if (sendto(route.socket, datagrams[i].data, datagrams[i].size, 0, &route.destination.any,
                   address_size(&route.destination)) < 0)
            status = error_system(error, "cannot send to %s port %u", channel->host, channel->port);
    }
    file_close(route.socket);
    return status;
}

/* A channel that fails does not keep the metric from the others. */
static int send_all(const struct config *config, const struct metric_description *description,
                    const char *value, struct error *error)
{
    struct speaker speaker = speaker_of(config);
    struct reading reading = {READING_TEXT, .text = value};
    struct pack datagrams[2] = {{0}, {0}};
    struct error failure;
    size_t failures = 0;
    int status = 0;

    if (config->senders.count == 0)
        status = error_set(error, EINVAL, "%s has no udp_send_channel", config->path);
    else if (message_describe(&speaker, description, &datagrams[0], error) < 0 ||
             message_report(&speaker, description, &reading, &datagrams[1], error) < 0)
        status = -1;
    for (size_t i = 0; i < config->senders.count && status == 0; i++) {
        if (send_on(&config->senders.items[i], datagrams, &failure) < 0) {
            log_error("%s", failure.text);
            failures++;
        }
    }
    pack_release(&datagrams[0]);
    pack_release(&datagrams[1]);
    return failures == 0 ? status
                         : error_set(error, EIO, "%zu of %zu channels did not get the metric",
                                     failures, config->senders.count);
}

static int run(const struct call *call, struct error *error)
{
    const char *spoof = call->given['S'] && call->given['S'][0] ? call->given['S'] : NULL;
    const char *value = call->given['v'];
    struct sample sample;
    struct metric_description *description = &sample.description;

    sample_begin(&sample, "");
    description->tmax = USUAL_TMAX;
    description->spoof = spoof;
    if (spoof && !strchr(spoof, ':'))
        return error_set(error, EINVAL, "--spoof: write it as IP:NAME");
    if (call->given['H']) {
        if (!spoof)
            return error_set(error, EINVAL, "--heartbeat needs --spoof");
        sample_add_extra(&sample, "SPOOF_HEARTBEAT", "yes", NULL);
        description->name = "heartbeat";
        description->type = METRIC_UINT32;
        description->slope = SLOPE_ZERO;
        description->tmax = 0;
        value = "0";
    } else if (sample_add_extra(&sample, "CLUSTER", call->given['C'], error) < 0 ||
               describe(call, description, error) < 0 || add_labels(call, &sample, error) < 0) {
        return -1;
    }

    struct config *config = config_load(call->given['c'], error);
    int status = config ? send_all(config, description, value, error) : -1;
    config_destroy(config);
    return status;
}

int main(int argc, char **argv)
{
    struct call call = {0};
    struct error error;

    log_open("gmetric");
    for (int letter; (letter = getopt_long(argc, argv, LETTERS, OPTIONS, NULL)) != -1;) {
        call.given[letter] = optarg ? optarg : "";
        if (letter == 'L' && call.label_count++ < METRIC_MOST_LABELS)
            call.labels[call.label_count - 1] = optarg;
    }
    if (call.given['?'])
        return EXIT_FAILURE;
    if (call.given['h'] || call.given['V'])
        return fputs(call.given['h'] ? HELP : "gmetric " VAGUS_VERSION " (Vagus)\n", stdout) < 0;
    if (optind < argc)
        log_warning("\"%s\" belongs to no option, and is ignored", argv[optind]);
    if (run(&call, &error) == 0)
        return EXIT_SUCCESS;
    log_error("%s", error.text);
    return EXIT_FAILURE;
}
