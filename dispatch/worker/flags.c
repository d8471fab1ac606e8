#include "worker/flags.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parse.h"
#include "control/label.h"
#include "control/state_folder.h"

enum { LOWEST_PRIORITY = 19 };

static const char USAGE[] =
    "Usage: vagus-worker --dir DIR --head HOST[:PORT][,...] --key FILE [OPTION]...\n"
    "Runs a head's tasks on this node. `vagus join` starts it together with gmond.\n\n"
    "  --name NAME            the node's name, if the key is the cluster's or a token\n"
    "  --slots N              tasks to run at once (default: the usable cores)\n"
    "  --resource NAME=COUNT  a counted resource, such as gpu=2 (default: the GPUs found)\n"
    "  --label NAME[=VALUE],...  what jobs can choose this node by\n"
    "  --nice N               run tasks at this niceness\n"
    "  --yield[=TIME]         pause tasks for others' load, and move them after TIME (default: "
    "1m)\n"
    "  --memory SIZE          the most memory that it may use (default: all there is)\n"
    "  --transient            the head forgets it once it has gone\n"
    "  --ends TIME            when it must have left, in seconds since the epoch\n"
    "  --of-head              be trusted as a submit host, by the cluster's key\n"
    "  --reserve-mem SIZE     memory that tasks may not reserve\n"
    "  --share-gpus           hand out GPUs that foreign processes use, too\n"
    "  --allow-root           run root's own tasks too\n"
    "  --datagram-fd FD       a UDP socket to which this node's gmond sends\n"
    "  --probe                print the cluster's name and metrics channel, and exit\n";

static const struct option OPTIONS[] = {{"dir", required_argument, NULL, 'd'},
                                        {"head", required_argument, NULL, 'H'},
                                        {"key", required_argument, NULL, 'k'},
                                        {"name", required_argument, NULL, 'n'},
                                        {"slots", required_argument, NULL, 's'},
                                        {"resource", required_argument, NULL, 'r'},
                                        {"label", required_argument, NULL, 'l'},
                                        {"nice", required_argument, NULL, 'N'},
                                        {"yield", optional_argument, NULL, 'y'},
                                        {"reserve-mem", required_argument, NULL, 'm'},
                                        {"memory", required_argument, NULL, 'M'},
                                        {"transient", no_argument, NULL, 't'},
                                        {"ends", required_argument, NULL, 'e'},
                                        {"of-head", no_argument, NULL, 'o'},
                                        {"share-gpus", no_argument, NULL, 'G'},
                                        {"allow-root", no_argument, NULL, 'R'},
                                        {"datagram-fd", required_argument, NULL, 'f'},
                                        {"probe", no_argument, NULL, 'p'},
                                        {"help", no_argument, NULL, 'h'},
                                        {0}};

struct flags {
    struct worker_settings *settings;
    const char *key_path, *name;
    int gpus; /* as last declared; or -1 */
    bool help;
};

static int parse_int(const char *text, int lowest, int highest, int *value, struct error *error)
{
    long long number;

    if (parse_integer(text, lowest, highest, &number, error) < 0)
        return -1;
    *value = (int)number;
    return 0;
}

static int parse_yield(const char *text, double *seconds, struct error *error)
{
    if (parse_duration(text, seconds, error) < 0)
        return -1;
    return *seconds > 0 ? 0 : error_set(error, EINVAL, "the time must be more than 0");
}

static int take_resource(struct flags *flags, const char *entry, struct error *error)
{
    char name[WIRE_RESOURCE_NAME_SIZE];
    unsigned count;

    if (wire_parse_resource(entry, name, &count, error) < 0)
        return -1;
    if (strcasecmp(name, "gpu") == 0)
        flags->gpus = (int)count;
    else
        string_list_add(&flags->settings->resources, entry);
    return 0;
}

static int take_flag(struct flags *flags, int letter, struct error *error)
{
    struct worker_settings *settings = flags->settings;

    switch (letter) {
    case 'H':
        return endpoints_add(&settings->heads, optarg, WIRE_DEFAULT_PORT, error);
    case 's':
        return parse_integer(optarg, 0, WIRE_MAX_SLOTS, &settings->slots, error);
    case 'r':
        return take_resource(flags, optarg, error);
    case 'M':
        return parse_size(optarg, &settings->most_memory, error);
    case 'e':
        return parse_real(optarg, &settings->ends, error);
    case 'l':
        return labels_add(&settings->labels, optarg, error);
    case 'N':
        return parse_int(optarg, 0, LOWEST_PRIORITY, &settings->nice, error);
    case 'y':
        return parse_yield(optarg ? optarg : "1m", &settings->yield_seconds, error);
    case 'm':
        return parse_size(optarg, &settings->reserved_memory, error);
    case 'f':
        return parse_int(optarg, 0, INT_MAX, &settings->datagram_socket, error);
    case 'd':
        settings->folder = optarg;
        return 0;
    case 'k':
        flags->key_path = optarg;
        return 0;
    case 'n':
        flags->name = optarg;
        return 0;
    default:
        settings->allow_root |= letter == 'R';
        settings->shares_gpus |= letter == 'G';
        settings->transient |= letter == 't';
        settings->is_of_head |= letter == 'o';
        settings->probe |= letter == 'p';
        flags->help |= letter == 'h';
        return 0;
    }
}

/* A token serves only until the state folder has the key that it was traded for. */
static int take_token(struct flags *flags, struct key *key, struct error *error)
{
    static struct utsname machine;
    struct worker_settings *settings = flags->settings;
    char traded[PATH_MAX];

    if (file_path(traded, error, "%s/" STATE_NODE_KEY, settings->folder) < 0)
        return -1;
    if (access(traded, F_OK) == 0)
        return key_load(traded, key, error);
    uname(&machine);
    settings->any_name = !flags->name;
    settings->enrol = flags->name ? flags->name : machine.nodename;
    flags->name = NULL;
    return key_check_node_name(settings->enrol, error);
}

static int take_key(struct flags *flags, struct error *error)
{
    struct worker_settings *settings = flags->settings;
    struct key key;

    if (key_load(flags->key_path, &key, error) < 0 ||
        (key_token_id(key.node) && take_token(flags, &key, error) < 0))
        return -1;
    if (!flags->name && !key.node[0])
        return error_set(error, EINVAL, "%s is the cluster's key; add --name", flags->key_path);
    if (settings->is_of_head && key.node[0])
        return error_set(error, EINVAL, "--of-head needs the cluster's key");
    if (settings->is_of_head)
        key_prove_head(&key, flags->name, settings->head_proof);
    return key_for_node(&key, flags->name ? flags->name : key.node, &settings->key, error);
}

static int take_gpus(struct flags *flags, struct error *error)
{
    struct worker_settings *settings = flags->settings;

    if (gpus_find(&settings->gpus, flags->gpus, error) < 0)
        return -1;

    size_t found = string_list_count(string_list_of(&settings->gpus.ids));
    size_t count = flags->gpus >= 0 ? (size_t)flags->gpus : found;
    if (count > 0)
        pack_format(&settings->resources, "gpu=%zu", count);
    return 0;
}

int flags_read(struct worker_settings *settings, int count, char **words, struct error *error)
{
    struct flags flags = {.settings = settings, .gpus = -1};

    *settings = (struct worker_settings){.slots = -1, .nice = -1, .datagram_socket = -1};
    for (int letter, which; (letter = getopt_long(count, words, "", OPTIONS, &which)) != -1;) {
        if (letter == '?')
            return error_set(error, EINVAL, "--help lists the flags");
        if (take_flag(&flags, letter, error) < 0)
            return error_prefix(error, "--%s: ", OPTIONS[which].name);
    }
    if (flags.help) {
        fputs(USAGE, stdout);
        return 1;
    }
    if (settings->nice < 0)
        settings->nice = settings->yield_seconds > 0 ? LOWEST_PRIORITY : 0;
    if (optind < count || !settings->folder || settings->heads.size == 0 || !flags.key_path)
        return error_set(error, EINVAL, "it takes --dir, --head and --key, and no other words");
    return take_key(&flags, error) < 0 ? -1 : take_gpus(&flags, error);
}

void flags_release(struct worker_settings *settings)
{
    pack_release(&settings->heads);
    pack_release(&settings->resources);
    pack_release(&settings->labels);
    pack_release(&settings->gpus.ids);
}
