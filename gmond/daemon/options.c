#include "daemon/options.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/log.h"
#include "base/parse.h"
#include "base/passage.h"

enum { CHECK = 256, TEST_PLUGIN, MODULE };

static const char HELP[] =
    "Usage: gmond [OPTION...]\n"
    "Measures this node, tells the cluster, and serves what it hears as XML.\n"
    "\n"
    "  -c, --conf=FILE       the configuration [" CONFIG_USUAL_PATH "]\n"
    "      --check           validate it, print where data will go, and exit\n"
    "  -f, --foreground      do not go into the background\n"
    "  -d, --debug=LEVEL     above 0: stay in the foreground and say more\n"
    "  -l, --location=TEXT   where this host stands, such as rack,rank,plane\n"
    "  -p, --pid-file=FILE   write the process id there\n"
    "  -t, --default_config  print the default configuration\n"
    "  -m, --metrics         list the metrics that collection groups can name\n"
    "  -b, --bandwidth       print the least traffic that the configuration causes\n"
    "      --test-plugin [--module=NAME] PATH [KEY=VALUE...]\n"
    "                        run a plugin once and print what it would send\n"
    "  -h, --help\n"
    "  -V, --version\n";

static const struct option OPTIONS[] = {
    {"conf", required_argument, NULL, 'c'},
    {"check", no_argument, NULL, CHECK},
    {"foreground", no_argument, NULL, 'f'},
    {"debug", required_argument, NULL, 'd'},
    {"location", required_argument, NULL, 'l'},
    {"pid-file", required_argument, NULL, 'p'},
    {"default_config", no_argument, NULL, 't'},
    {"metrics", no_argument, NULL, 'm'},
    {"bandwidth", no_argument, NULL, 'b'},
    {"convert", required_argument, NULL, 'r'},
    {"test-plugin", no_argument, NULL, TEST_PLUGIN},
    {"module", required_argument, NULL, MODULE},
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'V'},
    {0},
};

static _Noreturn void refuse(const char *message)
{
    log_error("%s", message);
    exit(EXIT_FAILURE);
}

static _Noreturn void print(const char *text, const char *more)
{
    exit(printf("%s%s", text, more) > 0 && fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

/* A daemon leaves its working folder, and reads the file again at SIGHUP. */
static const char *absolute(const char *path)
{
    static char whole[PATH_MAX];
    char folder[PATH_MAX];

    if (path[0] == '/' || !getcwd(folder, sizeof folder) ||
        file_path(whole, NULL, "%s/%s", folder, path) < 0)
        return path;
    return whole;
}

static bool asks_for_debugging(const char *text)
{
    struct error error;
    long long level;

    if (parse_integer(text, INT_MIN, INT_MAX, &level, &error) < 0) {
        error_prefix(&error, "--debug: ");
        refuse(error.text);
    }
    return level > 0;
}

static void take_option(struct options *options, int letter)
{
    switch (letter) {
    case 'c':
        options->config_path = absolute(optarg);
        break;
    case 'f':
        options->foreground = true;
        break;
    case 'd':
        options->debug = asks_for_debugging(optarg);
        break;
    case 'l':
        options->location = optarg;
        break;
    case 'p':
        options->pid_file = optarg;
        break;
    case 'm':
        options->action = ACTION_LIST_METRICS;
        break;
    case 'b':
        options->action = ACTION_BANDWIDTH;
        break;
    case CHECK:
        options->action = ACTION_CHECK;
        break;
    case TEST_PLUGIN:
        options->action = ACTION_TEST_PLUGIN;
        break;
    case MODULE:
        options->module = optarg;
        break;
    case 't':
        print(CONFIG_DEFAULT_CHANNELS, CONFIG_DEFAULT_GROUPS);
    case 'h':
        print(HELP, "");
    case 'V':
        print("gmond " VAGUS_VERSION, " (Vagus)\n");
    case 'r':
        refuse("converting a file of Ganglia 2.5 is not supported; use `gmond -r` of Ganglia 3");
    default:
        refuse("see `gmond --help`");
    }
}

struct options options_parse(int argc, char **argv)
{
    struct options options = {0};

    for (int letter; (letter = getopt_long(argc, argv, "c:fd:l:p:tmbr:hV", OPTIONS, NULL)) != -1;)
        take_option(&options, letter);
    options.words = argv + optind;
    if (options.action == ACTION_TEST_PLUGIN && !options.words[0])
        refuse("--test-plugin needs the path of a plugin");
    if (options.action != ACTION_TEST_PLUGIN && options.words[0])
        refuse("it takes options only; a configuration is named with -c FILE");
    return options;
}

struct config *options_load_config(const struct options *options, struct error *error)
{
    char path[PATH_MAX] = "";

    if (options->config_path && file_path(path, error, "%s", options->config_path) < 0)
        return NULL;
    passage_route(path);

    struct config *config = config_load(options->config_path ? path : NULL, error);
    if (!config)
        return NULL;
    for (size_t i = 0; i < config->warnings.count; i++)
        log_warning("%s", config->warnings.items[i].text);
    config_shed_groups(config);
    if (options->location)
        config->location = options->location;
    config->debug |= options->debug;
    config->daemonize &= !options->foreground && !config->debug;
    config->mute |= config->senders.count == 0;

    bool needs_no_channel = options->action == ACTION_LIST_METRICS ||
                            options->action == ACTION_BANDWIDTH ||
                            options->action == ACTION_TEST_PLUGIN;
    if (needs_no_channel || !config->mute || !config->deaf)
        return config;
    error_set(error, EINVAL,
              "%s makes gmond both deaf and mute; give it a channel to send or hear on",
              config->path);
    config_destroy(config);
    return NULL;
}
