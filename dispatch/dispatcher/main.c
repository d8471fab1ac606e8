/* vagus-dispatcher: its flags, and its state folder. */
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <malloc.h>
#include <math.h>
#include <stdio.h>

#include "base/folder.h"
#include "base/link.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/parse.h"
#include "dispatcher/dispatcher.h"
#include "wire/wire.h"

enum { EXIT_CANNOT_START = 2, HELP = 'h', DAY = 24 * 3600 };

static const char USAGE[] =
    "Usage: vagus-dispatcher --dir DIR [OPTION]...\n"
    "Queues jobs and gives their tasks to workers. `vagus up` starts it together with gmetad.\n\n"
    "  --listen ADDRESS[:PORT]   for workers (default: 127.0.0.1:8655; port 0 picks one)\n"
    "  --standby                 take turns with another head that has the same folder\n"
    "  --submit-host NAME        a node whose users may submit\n"
    "  --reader USER             may see all commands and output, and change nothing\n"
    "  --stream-socket PATH      gmetad's, for metrics\n"
    "  --cluster NAME            the cluster's name, which joining nodes are told\n"
    "  --metrics-channel ADDRESS:PORT\n"
    "                            where they are told to send metrics\n"
    "  --output-quota SIZE       of output that one job may keep (default: 16G)\n"
    "  --keep DURATION           how long ended jobs are kept (default: 365d)\n"
    "  --keep-output DURATION    how long their output is (default: as --keep if given, else 7d)\n"
    "  --half-life DURATION      after which a user's past use counts half (default: 1d)\n";

static const struct option OPTIONS[] = {{"dir", required_argument, NULL, 'd'},
                                        {"listen", required_argument, NULL, 'l'},
                                        {"standby", no_argument, NULL, 'b'},
                                        {"submit-host", required_argument, NULL, 'S'},
                                        {"stream-socket", required_argument, NULL, 's'},
                                        {"cluster", required_argument, NULL, 'c'},
                                        {"metrics-channel", required_argument, NULL, 'm'},
                                        {"output-quota", required_argument, NULL, 'q'},
                                        {"keep", required_argument, NULL, 'k'},
                                        {"keep-output", required_argument, NULL, 'o'},
                                        {"half-life", required_argument, NULL, 'f'},
                                        {"reader", required_argument, NULL, 'r'},
                                        {"help", no_argument, NULL, HELP},
                                        {0}};

static int take_flag(struct dispatcher_settings *settings, int letter, struct error *error)
{
    switch (letter) {
    case 'l':
        return endpoint_parse(optarg, WIRE_DEFAULT_PORT, &settings->listen, error);
    case 'b':
        settings->is_standby = true;
        return 0;
    case 'S':
        return key_expand_node_names(optarg, &settings->submit_hosts, error);
    case 'q':
        return parse_size(optarg, &settings->output_quota, error);
    case 'k':
        return parse_duration(optarg, &settings->keep_seconds, error);
    case 'o':
        return parse_duration(optarg, &settings->keep_output_seconds, error);
    case 'f':
        if (parse_duration(optarg, &settings->half_life, error) < 0)
            return -1;
        return settings->half_life > 0 ? 0 : error_set(error, EINVAL, "it must be more than 0");
    case 'r':
        string_list_add(&settings->readers, optarg);
        return 0;
    case 'd':
        settings->folder = optarg;
        return 0;
    case 's':
        settings->stream_socket = optarg;
        return 0;
    case 'c':
        settings->cluster = optarg;
        return 0;
    default:
        settings->metrics_channel = optarg;
        return 0;
    }
}

/* Returns HELP if that was asked for. */
static int read_flags(struct dispatcher_settings *settings, int count, char **words,
                      struct error *error)
{
    for (int letter, which; (letter = getopt_long(count, words, "", OPTIONS, &which)) != -1;) {
        if (letter == HELP)
            return HELP;
        if (letter == '?')
            return error_set(error, EINVAL, "--help lists the flags");
        if (take_flag(settings, letter, error) < 0)
            return error_prefix(error, "--%s: ", OPTIONS[which].name);
    }
    if (optind < count || !settings->folder)
        return error_set(error, EINVAL, "it takes --dir, and no words but flags");

    if (isnan(settings->keep_output_seconds))
        settings->keep_output_seconds =
            isnan(settings->keep_seconds) ? 7 * DAY : settings->keep_seconds;
    if (isnan(settings->keep_seconds))
        settings->keep_seconds = fmax(365 * DAY, settings->keep_output_seconds);
    return 0;
}

static void say_standing_by(const char *address_of_holder)
{
    log_info("standing by, while the head at %s serves", address_of_holder);
    loop_notify_ready();
}

static struct lease *await_turn(const struct dispatcher_settings *settings, struct error *error)
{
    char text[ADDRESS_PUBLIC_SIZE];
    struct address address;

    if (folder_create(settings->folder, 0755, error) < 0 ||
        (settings->is_standby && lease_enable(settings->folder, error) < 0) ||
        address_resolve(settings->listen.host, settings->listen.port, AF_UNSPEC, &address, 1,
                        error) < 0)
        return NULL;
    return lease_acquire(settings->folder, "dispatcher.lock", address_public_text(&address, text),
                         say_standing_by, error);
}

static int serve(struct dispatcher_settings *settings, struct error *error)
{
    struct dispatcher dispatcher = {0};

    if (!(settings->lease = await_turn(settings, error)))
        return -1;
    if (lease_term(settings->lease) > 0)
        log_info("serving, with term %" PRIu64, lease_term(settings->lease));

    struct event_base *base = loop_create(error);
    bool failed = !base || dispatcher_start(&dispatcher, base, settings, error) < 0 ||
                  loop_run(base, error) < 0;
    if (!failed && dispatcher.state->out_of_memory)
        failed = error_no_memory(error) < 0;
    dispatcher_stop(&dispatcher);
    loop_destroy(base);
    lease_release(settings->lease);
    return failed ? -1 : 0;
}

int main(int count, char **words)
{
    struct dispatcher_settings settings = {.listen = {"127.0.0.1", WIRE_DEFAULT_PORT},
                                           .cluster = "vagus",
                                           .metrics_channel = "",
                                           .output_quota = 16ULL << 30,
                                           .keep_seconds = NAN,
                                           .keep_output_seconds = NAN,
                                           .half_life = USUAL_HALF_LIFE_SECONDS};
    struct error error;

    log_open("vagus-dispatcher");

    /* Left to itself malloc raises this, and then keeps the memory of large jobs that have ended.
     */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, LINK_KEPT_HEAP);

    int status = read_flags(&settings, count, words, &error);
    if (status == HELP)
        fputs(USAGE, stdout);
    else if (status == 0)
        status = serve(&settings, &error);
    if (status < 0)
        log_error("%s", error.text);
    pack_release(&settings.submit_hosts);
    pack_release(&settings.readers);
    return status < 0 ? EXIT_CANNOT_START : 0;
}
