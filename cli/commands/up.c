/* vagus up: starts a cluster's head, and nodes on the same machine. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/lease/lease.h"
#include "base/log.h"
#include "base/parse.h"
#include "cluster/foreground.h"
#include "cluster/head.h"
#include "cluster/node.h"
#include "cluster/setup.h"
#include "command/command.h"
#include "control/state_folder.h"

extern const struct command command_up;

enum { MOST_LOCAL_NODES = 256, LONGEST_STEP = 3600 };

enum {
    OPTION_NODES = NODE_OPTION_END,
    OPTION_LISTEN,
    OPTION_STANDBY,
    OPTION_UNICAST,
    OPTION_GROUP,
    OPTION_HTTP_LISTEN,
    OPTION_HTTP_PORT,
    OPTION_SHOW_COMMANDS,
    OPTION_XML_LISTEN,
    OPTION_XML_PORT,
    OPTION_QUERY_PORT,
    OPTION_PORT,
    OPTION_METRICS_PORT,
    OPTION_CLUSTER,
    OPTION_STEP,
    OPTION_SUBMIT_HOST,
    OPTION_KEEP_OUTPUT,
    OPTION_KEEP,
    OPTION_HALF_LIFE,
    OPTION_OUTPUT_QUOTA,
};

static const struct option options[] = {
    NODE_OPTIONS,
    {"nodes", required_argument, NULL, OPTION_NODES},
    {"listen", required_argument, NULL, OPTION_LISTEN},
    {"standby", no_argument, NULL, OPTION_STANDBY},
    {"unicast", no_argument, NULL, OPTION_UNICAST},
    {"group", required_argument, NULL, OPTION_GROUP},
    {"http-listen", required_argument, NULL, OPTION_HTTP_LISTEN},
    {"http-port", required_argument, NULL, OPTION_HTTP_PORT},
    {"show-commands", no_argument, NULL, OPTION_SHOW_COMMANDS},
    {"xml-listen", required_argument, NULL, OPTION_XML_LISTEN},
    {"xml-port", required_argument, NULL, OPTION_XML_PORT},
    {"query-port", required_argument, NULL, OPTION_QUERY_PORT},
    {"port", required_argument, NULL, OPTION_PORT},
    {"metrics-port", required_argument, NULL, OPTION_METRICS_PORT},
    {"cluster", required_argument, NULL, OPTION_CLUSTER},
    {"step", required_argument, NULL, OPTION_STEP},
    {"submit-host", required_argument, NULL, OPTION_SUBMIT_HOST},
    {"keep-output", required_argument, NULL, OPTION_KEEP_OUTPUT},
    {"keep", required_argument, NULL, OPTION_KEEP},
    {"half-life", required_argument, NULL, OPTION_HALF_LIFE},
    {"output-quota", required_argument, NULL, OPTION_OUTPUT_QUOTA},
    {0},
};

struct request {
    struct node_options node;
    struct head head;
    long long nodes, step;
    long long port, http_port, metrics_port, xml_port, query_port;
    const char *listen, *http_listen, *xml_listen, *group, *cluster;
    bool unicast;
};

static int check_node_names(const char *text, struct error *error)
{
    struct pack names = {0};
    int status = key_expand_node_names(text, &names, error);

    pack_release(&names);
    return status;
}

static int read_number(const char *flag, long long lowest, long long highest, long long *number,
                       struct error *error)
{
    if (parse_integer(optarg, lowest, highest, number, error) < 0)
        return error_prefix(error, "%s: ", flag);
    return 0;
}

static int check_half_life(const char *text, struct error *error)
{
    double seconds;

    if (parse_duration(text, &seconds, error) < 0)
        return -1;
    return seconds > 0 ? 0 : error_set(error, EINVAL, "it must be longer than 0");
}

static int read_option(struct request *request, int option, struct error *error)
{
    struct service *dispatcher = &request->head.dispatcher_options;
    double seconds;
    uint64_t bytes;

    switch (option) {
    case OPTION_NODES:
        return read_number("--nodes", 0, MOST_LOCAL_NODES, &request->nodes, error);
    case OPTION_STEP:
        return read_number("--step", 1, LONGEST_STEP, &request->step, error);
    case OPTION_PORT:
        return read_number("--port", 0, UINT16_MAX, &request->port, error);
    case OPTION_HTTP_PORT:
        return read_number("--http-port", 0, UINT16_MAX, &request->http_port, error);
    case OPTION_METRICS_PORT:
        return read_number("--metrics-port", 0, UINT16_MAX, &request->metrics_port, error);
    case OPTION_XML_PORT:
        return read_number("--xml-port", 0, UINT16_MAX, &request->xml_port, error);
    case OPTION_QUERY_PORT:
        return read_number("--query-port", 0, UINT16_MAX, &request->query_port, error);
    case OPTION_LISTEN:
        request->listen = optarg;
        return 0;
    case OPTION_HTTP_LISTEN:
        request->http_listen = optarg;
        return 0;
    case OPTION_XML_LISTEN:
        request->xml_listen = optarg;
        return 0;
    case OPTION_GROUP:
        request->group = optarg;
        return 0;
    case OPTION_CLUSTER:
        request->cluster = optarg;
        return 0;
    case OPTION_STANDBY:
        request->head.is_standby = true;
        return 0;
    case OPTION_UNICAST:
        request->unicast = true;
        return 0;
    case OPTION_SHOW_COMMANDS:
        request->head.show_commands = true;
        return 0;
    case OPTION_SUBMIT_HOST:
        return service_pass_on(dispatcher, "--submit-host", optarg, check_node_names(optarg, error),
                               error);
    case OPTION_KEEP_OUTPUT:
        return service_pass_on(dispatcher, "--keep-output", optarg,
                               parse_duration(optarg, &seconds, error), error);
    case OPTION_KEEP:
        return service_pass_on(dispatcher, "--keep", optarg,
                               parse_duration(optarg, &seconds, error), error);
    case OPTION_HALF_LIFE:
        return service_pass_on(dispatcher, "--half-life", optarg, check_half_life(optarg, error),
                               error);
    case OPTION_OUTPUT_QUOTA:
        return service_pass_on(dispatcher, "--output-quota", optarg,
                               parse_size(optarg, &bytes, error), error);
    default:
        return node_read_option(&request->node, option, optarg, error);
    }
}

static int resolve(const char *flag, const char *text, long long port, struct address *address,
                   struct error *error)
{
    struct endpoint endpoint;

    if (endpoint_parse(text ? text : "127.0.0.1", (uint16_t)port, &endpoint, error) < 0 ||
        address_resolve(endpoint.host, endpoint.port, AF_UNSPEC, address, 1, error) < 0)
        return error_prefix(error, "%s: ", flag);
    return 0;
}

/* Multicast needs one particular interface, so loopback and wildcard addresses use unicast. */
static int choose_channel(struct request *request, struct error *error)
{
    struct channel *channel = &request->head.channel;
    const struct address *own = &request->head.dispatcher;
    bool wanted = request->group || (!request->unicast && own->any.sa_family == AF_INET);

    if (request->group && request->unicast)
        return error_set(error, EINVAL, "--group and --unicast exclude each other");
    if (wanted && channel_find_interface(channel, own)) {
        if (resolve("--group", request->group ? request->group : HEAD_GROUP, request->metrics_port,
                    &channel->address, error) < 0)
            return -1;
        return address_is_multicast(&channel->address)
                   ? 0
                   : error_set(error, EINVAL, "--group: %s is no multicast group", request->group);
    }
    if (request->group)
        return error_set(error, EINVAL,
                         "--group needs --listen with the address of an interface that multicasts");
    channel->address = *own;
    address_set_port(&channel->address, (uint16_t)request->metrics_port);
    return 0;
}

static int plan_head(struct request *request, struct error *error)
{
    struct head *head = &request->head;

    head->step = (unsigned)request->step;
    head->xml_port = (uint16_t)request->xml_port;
    head->query_port = (uint16_t)request->query_port;
    if (account_choose(request->node.monitor_user, &head->monitor, error) < 0 ||
        channel_name_cluster(&head->channel, request->cluster, error) < 0 ||
        resolve("--listen", request->listen, request->port, &head->dispatcher, error) < 0 ||
        resolve("--http-listen", request->http_listen, request->http_port, &head->http, error) <
            0 ||
        resolve("--xml-listen", request->xml_listen, 0, &head->xml, error) < 0)
        return -1;
    return choose_channel(request, error);
}

/* This head, and any that share its folder. */
static int list_heads(const struct head *head, char heads[NODE_HEAD_SIZE], struct error *error)
{
    struct address own = head_local_address(&head->dispatcher);
    char address[ADDRESS_TEXT_SIZE];
    struct pack others = {0}, text = {0};
    int count = 1;

    lease_read_heads(head->folder, &others);
    string_list_join(&text, address_text(&own, address));
    STRING_LIST_EACH (other, string_list_of(&others))
        if (count++ < ENDPOINTS_MOST)
            string_list_join(&text, other);

    int status =
        text.failed ? error_no_memory(error) : node_complete_head((char *)text.data, heads, error);
    pack_release(&others);
    pack_release(&text);
    return status;
}

static void link_gateway(const struct head *head, const char *node)
{
    char gateway[PATH_MAX], target[PATH_MAX];

    if (state_gateway(head->folder, gateway, NULL) < 0 ||
        file_path(target, NULL, "nodes/%s/" STATE_CONTROL_SOCKET, node) < 0)
        return;
    unlink(gateway);
    if (symlink(target, gateway) < 0)
        log_warning("cannot make the link %s: %s", gateway, strerror(errno));
}

static int start_nodes(struct supervisor *supervisor, const struct request *request,
                       struct error *error)
{
    const struct head *head = &request->head;
    struct channel channel = head->channel;
    char stem[NODE_NAME_SIZE], name[NODE_NAME_SIZE + 32];
    char folder[PATH_MAX], key_path[PATH_MAX], heads[NODE_HEAD_SIZE];
    char all_folders[PATH_MAX];
    struct node node = {
        .name = name,
        .folder = folder,
        .state_folder = head->folder,
        .worker_dir = all_folders,
        .head = heads,
        .key_path = key_path,
        .channel = &channel,
        .tunnel = !address_is_loopback(&channel.address) || head->is_standby,
        .is_of_head = true,
        .options = &request->node,
        .monitor = &head->monitor,
    };

    channel.address = head_local_address(&channel.address);
    if ((request->nodes > 0 && node_choose_name(&request->node, stem, error) < 0) ||
        list_heads(head, heads, error) < 0 ||
        file_path(all_folders, error, "%s/nodes/*", head->folder) < 0 ||
        file_path(key_path, error, "%s/%s", head->folder, STATE_CLUSTER_KEY) < 0)
        return -1;
    for (long long number = 1; number <= request->nodes; number++) {
        if (request->nodes == 1)
            snprintf(name, sizeof name, "%s", stem);
        else
            snprintf(name, sizeof name, "%s-%lld", stem, number);
        node.finds_no_gpus = number > 1;
        if (number == 1)
            link_gateway(head, name);
        if (file_path(folder, error, "%s/nodes/%s", head->folder, name) < 0 ||
            node_start(supervisor, &node, error) < 0)
            return -1;
    }
    return supervisor_await(supervisor, error);
}

static void print_address(const struct address *address)
{
    char text[ADDRESS_PUBLIC_SIZE];

    fputs(address_public_text(address, text), stdout);
}

static void print_welcome(const struct request *request)
{
    const struct head *head = &request->head;
    char text[ADDRESS_PUBLIC_SIZE];

    if (lease_is_anothers(head->folder, text))
        printf("The head at %s serves. This one stands by, and takes over if that fails.\n", text);
    printf("Cluster \"%s\" is up with %lld local node%s. Ctrl-C stops it.\n", head->channel.cluster,
           request->nodes, request->nodes == 1 ? "" : "s");
    fputs("  Dashboard:   http://", stdout);
    print_address(&head->http);
    printf("/\n  State:       %s\n", head->folder);
    printf("  Metrics:     %s %s%s%s\n", head->channel.interface[0] ? "multicast on" : "unicast to",
           address_text(&head->channel.address, text), head->channel.interface[0] ? ", " : "",
           head->channel.interface);
    fputs("  Add a node:  vagus key NAME >NAME.key   (here)\n               vagus join ", stdout);
    print_address(&head->dispatcher);
    puts(" --key NAME.key   (there)");
    if (address_is_loopback(&head->dispatcher))
        puts("               Other machines can join once you start with --listen ADDRESS.");
}

static int serve(struct request *request)
{
    struct foreground held = FOREGROUND_EMPTY;
    char lock_name[NAME_MAX];
    struct error error;

    head_own_file(request->head.is_standby, "vagus", ".lock", lock_name);
    if (plan_head(request, &error) < 0 ||
        (held.lock = node_claim_folder(&request->node, lock_name, request->head.folder, &error)) <
            0 ||
        head_claim_ports(&request->head, &error) < 0 ||
        setup_save_head(&request->head, &error) < 0 ||
        !(held.supervisor = supervisor_create(&error)))
        return foreground_give_up(&held, &error);
    held.head = &request->head;
    if (head_start(held.supervisor, &request->head, &error) < 0 ||
        start_nodes(held.supervisor, request, &error) < 0)
        return foreground_give_up(&held, &error);
    print_welcome(request);
    return foreground_serve(&held);
}

static int run(int argc, char **argv)
{
    struct request request = {
        .nodes = 1,
        .step = 5,
        .cluster = "vagus",
        .port = HEAD_PORT,
        .http_port = HEAD_HTTP_PORT,
        .metrics_port = HEAD_METRICS_PORT,
        .xml_port = HEAD_XML_PORT,
        .query_port = HEAD_QUERY_PORT,
    };
    struct error error;
    int status = EXIT_DONE;

    for (int option; status == EXIT_DONE &&
                     (option = command_next_option(&command_up, argc, argv, "", options)) != -1;)
        if (read_option(&request, option, &error) < 0)
            status = command_misused(&command_up, "%s", error.text);
    if (status == EXIT_DONE && optind < argc)
        status = command_misused(&command_up, "unexpected argument \"%s\"", argv[optind]);
    if (status == EXIT_DONE)
        status = serve(&request);
    service_release(&request.node.worker);
    service_release(&request.head.dispatcher_options);
    return status;
}

const struct command command_up = {
    .name = "up",
    .topic = TOPIC_CLUSTER,
    .summary = "start a cluster: its head, its dashboard and a node on this machine",
    .help = "Usage: vagus up [OPTION...]\n"
            "Runs a cluster's head and local nodes until Ctrl-C. Without --listen, all of it\n"
            "stays on loopback.\n"
            "\n"
            "  --nodes N              local nodes (default 1; 0 for a bare head)\n"
            "  --name NAME            their name, or NAME-1, NAME-2... (default: the host's)\n"
            "" NODE_OPTIONS_HELP "\n"
            "  --listen ADDRESS       let other machines join; metrics multicast on its interface\n"
            "  --standby              take turns with another head that has the same --dir\n"
            "  --unicast              send metrics straight to the head instead\n"
            "  --group ADDRESS        the multicast group (default " HEAD_GROUP ")\n"
            "  --submit-host NAME     let the users of that node submit jobs; may repeat\n"
            "  --cluster NAME         the cluster's name in metrics (default vagus)\n"
            "  --step SECONDS         between archived samples (default 5)\n"
            "  --http-listen ADDRESS  serve the dashboard there, not on loopback\n"
            "  --show-commands        show jobs' command lines to all who can open the dashboard\n"
            "  --xml-listen ADDRESS   serve Ganglia's XML there, not on loopback\n"
            "\n"
            "  --keep DURATION        how long ended jobs are kept (default 365d)\n"
            "  --keep-output DURATION how long their output is (default: as --keep, or 7d)\n"
            "  --output-quota SIZE    the output that one job may keep (default 16G)\n"
            "  --half-life DURATION   of users' recent use, by which they take turns (default 1d)\n"
            "\n"
            "  --port N               for nodes to join (default 8655; 0 picks a free one)\n"
            "  --metrics-port N       (default 8656; 0 picks a free one)\n"
            "  --http-port N          (default 8650; 0 picks a free one)\n"
            "  --xml-port N           (default 8657; 0 for none)\n"
            "  --query-port N         (default 8658; 0 for none)\n",
    .run = run,
};
