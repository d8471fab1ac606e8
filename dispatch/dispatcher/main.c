/* vagus-dispatcher: its flags, and its state folder. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/log.h"
#include "base/loop.h"
#include "base/parse.h"
#include "dispatcher/dispatcher.h"
#include "wire/wire.h"

enum { EXIT_CANNOT_START = 2, HELP = 'h' };

static const char USAGE[] =
    "Usage: vagus-dispatcher --dir DIR [OPTION]...\n"
    "Queues jobs and gives their tasks to workers. `vagus up` starts it together with gmetad.\n\n"
    "  --listen ADDRESS[:PORT]   for workers (default: 127.0.0.1:8655; port 0 picks one)\n"
    "  --submit-host NAME        a node whose users may submit\n"
    "  --reader USER             may see all commands and output, and change nothing\n"
    "  --stream-socket PATH      gmetad's, for metrics\n"
    "  --cluster NAME            the cluster's name, which joining nodes are told\n"
    "  --metrics-channel ADDRESS:PORT\n"
    "                            where they are told to send metrics\n"
    "  --output-quota SIZE       of output that one job may keep (default: 16G)\n"
    "  --keep DURATION           how long ended jobs are kept (default: 7d)\n";

static const struct option OPTIONS[] = {{"dir", required_argument, NULL, 'd'},
                                        {"listen", required_argument, NULL, 'l'},
                                        {"submit-host", required_argument, NULL, 'S'},
                                        {"stream-socket", required_argument, NULL, 's'},
                                        {"cluster", required_argument, NULL, 'c'},
                                        {"metrics-channel", required_argument, NULL, 'm'},
                                        {"output-quota", required_argument, NULL, 'q'},
                                        {"keep", required_argument, NULL, 'k'},
                                        {"history", required_argument, NULL, 'i'},
                                        {"half-life", required_argument, NULL, 'i'},
                                        {"reader", required_argument, NULL, 'r'},
                                        {"help", no_argument, NULL, HELP},
                                        {0}};

static int take_flag(struct dispatcher_settings *settings, int letter, struct error *error)
{
    switch (letter) {
    case 'l':
        return endpoint_parse(optarg, WIRE_DEFAULT_PORT, &settings->listen, error);
    case 'S':
        string_list_add(&settings->submit_hosts, optarg);
        return key_check_node_name(optarg, error);
    case 'q':
        return parse_size(optarg, &settings->output_quota, error);
    case 'k':
        return parse_duration(optarg, &settings->keep_seconds, error);
    case 'i':
        return parse_duration(optarg, &(double){0}, error);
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
    return 0;
}

static int serve(const struct dispatcher_settings *settings, struct error *error)
{
    struct dispatcher dispatcher = {.settings = settings};

    if (folder_create(settings->folder, 0755, error) < 0)
        return -1;

    int lock = folder_lock(settings->folder, "dispatcher.lock", error);
    if (lock < 0)
        return -1;
    dispatcher.base = loop_create(error);

    bool failed = !dispatcher.base || dispatcher_start(&dispatcher, error) < 0 ||
                  loop_run(dispatcher.base, error) < 0;
    dispatcher_stop(&dispatcher);
    loop_destroy(dispatcher.base);
    file_close(lock);
    return failed ? -1 : 0;
}

int main(int count, char **words)
{
    struct dispatcher_settings settings = {.listen = {"127.0.0.1", WIRE_DEFAULT_PORT},
                                           .cluster = "vagus",
                                           .metrics_channel = "",
                                           .output_quota = 16ULL << 30,
                                           .keep_seconds = 7 * 24 * 3600};
    struct error error;

    log_open("vagus-dispatcher");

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
