#include "cluster/node.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/parse.h"
#include "cluster/config.h"
#include "control/job/spec.h"
#include "control/label.h"
#include "control/state_folder.h"

static int check_labels(const char *text, struct error *error)
{
    struct pack labels = {0};
    int status = labels_add(&labels, text, error);

    pack_release(&labels);
    return status;
}

int node_read_option(struct node_options *options, enum node_option option, const char *value,
                     struct error *error)
{
    char resource[JOB_MAX_NAME];
    long long number;
    uint64_t bytes;
    double count;

    switch (option) {
    case NODE_OPTION_DIR:
        options->dir = value;
        return *value ? 0 : error_set(error, EINVAL, "--dir names no folder");
    case NODE_OPTION_NAME:
        options->name = value;
        return key_check_node_name(value, error) < 0 ? error_prefix(error, "--name: ") : 0;
    case NODE_OPTION_MONITOR_USER:
        options->monitor_user = value;
        return 0;
    case NODE_OPTION_SLOTS:
        return service_pass_on(&options->worker, "--slots", value,
                               parse_integer(value, 0, NODE_MOST_SLOTS, &number, error), error);
    case NODE_OPTION_RESOURCE:
        return service_pass_on(&options->worker, "--resource", value,
                               job_parse_amount(value, resource, &count, error), error);
    case NODE_OPTION_SHARE_GPUS:
        service_add(&options->worker, "--share-gpus", NULL);
        return 0;
    case NODE_OPTION_LABEL:
        return service_pass_on(&options->worker, "--label", value, check_labels(value, error),
                               error);
    case NODE_OPTION_NICE:
        return service_pass_on(&options->worker, "--nice", value,
                               parse_integer(value, 0, 19, &number, error), error);
    default:
        return service_pass_on(&options->worker, "--reserve-mem", value,
                               parse_size(value, &bytes, error), error);
    }
}

int node_choose_name(const struct node_options *options, char name[NODE_NAME_SIZE],
                     struct error *error)
{
    struct utsname machine;

    uname(&machine);
    snprintf(name, NODE_NAME_SIZE, "%s", options->name ? options->name : machine.nodename);
    if (key_check_node_name(name, error) < 0)
        return error_prefix(error, "this machine's name will not do, so give one with --name: ");
    return 0;
}

int node_name_for_key(const struct node_options *options, const char *key_path,
                      char name[NODE_NAME_SIZE], struct error *error)
{
    struct node_options named = *options;
    struct key key, node_key;

    if (key_load(key_path, &key, error) < 0)
        return -1;
    if (key_token_id(key.node))
        return error_set(error, EINVAL, "%s is a token, and only `vagus join` can try one",
                         key_path);
    if (!named.name && key.node[0])
        named.name = key.node;
    if (node_choose_name(&named, name, error) < 0)
        return -1;
    return key_for_node(&key, name, &node_key, error);
}

int node_complete_head(const char *typed, char head[NODE_HEAD_SIZE], struct error *error)
{
    struct pack list = {0}, text = {0};
    int status = endpoints_add(&list, typed, HEAD_PORT, error);

    STRING_LIST_EACH (one, string_list_of(&list))
        string_list_join(&text, one);
    snprintf(head, NODE_HEAD_SIZE, "%s", text.size > 0 ? (const char *)text.data : "");
    pack_release(&list);
    pack_release(&text);
    return status;
}

int node_claim_folder(const struct node_options *options, const char *lock_name,
                      char folder[PATH_MAX], struct error *error)
{
    char named[PATH_MAX];

    /* Other users pass through to the socket. Keys and journals have modes of their own. */
    if (state_folder(options->dir, named, error) < 0 || folder_create(named, 0755, error) < 0)
        return -1;
    if (!realpath(named, folder))
        return error_system(error, "cannot enter the folder %s", named);
    if (strpbrk(folder, "\r\n"))
        return error_set(error, EINVAL, "the folder %s has a line break in its name", folder);
    return folder_lock(folder, lock_name, error);
}

static struct service describe_worker(const struct node *node)
{
    struct service worker = {0};

    snprintf(worker.title, sizeof worker.title, "the worker of %s",
             node->name ? node->name : "this node");
    service_add(&worker, "vagus-worker", NULL);
    if (node->name)
        service_add(&worker, "--name", node->name, NULL);
    service_add(&worker, "--dir", node->folder, "--head", node->head, "--key", node->key_path,
                NULL);
    return worker;
}

/* The supervisor holds the socket, so that gmond keeps its address while the worker restarts. */
static int open_tunnel(struct service *worker, struct address *tunnel, struct error *error)
{
    char number[16];

    address_parse("127.0.0.1", 0, tunnel, NULL);

    int socket = channel_bind(tunnel, SOCK_DGRAM, error);
    if (socket < 0)
        return -1;
    worker->socket = socket;
    snprintf(number, sizeof number, "%d", socket);
    service_add(worker, "--datagram-fd", number, NULL);
    return 0;
}

int node_start(struct supervisor *supervisor, const struct node *node, struct error *error)
{
    struct service worker = describe_worker(node);
    struct service gmond = {0};
    struct address tunnel;
    char config[PATH_MAX];

    worker.hears_warnings = !node->is_of_head;
    if (node->is_of_head)
        service_add(&worker, "--of-head", NULL);
    if (node->finds_no_gpus)
        service_add(&worker, "--resource", "gpu=0", NULL);
    service_add_all(&worker, &node->options->worker);
    if (geteuid() == 0)
        service_add(&worker, "--allow-root", NULL);

    if (folder_create(node->folder, 0755, error) < 0 ||
        (node->tunnel && open_tunnel(&worker, &tunnel, error) < 0) ||
        file_path(config, error, "%s/gmond.conf", node->folder) < 0 ||
        config_write_gmond(config, node, node->tunnel ? &tunnel : NULL, error) < 0) {
        service_release(&worker);
        return -1;
    }
    if (supervisor_start(supervisor, &worker, error) < 0)
        return -1;

    account_admit(node->monitor, node->folder);
    snprintf(gmond.title, sizeof gmond.title, "the gmond of %s", node->name);
    service_add(&gmond, "gmond", "-f", "-c", config, NULL);
    return supervisor_start(supervisor, &gmond, error);
}

static int read_answer(char *lines, struct channel *channel, struct address *own,
                       struct address *head, struct error *error)
{
    for (char *value; (value = strsep(&lines, "\n"));) {
        const char *name = strsep(&value, "=");

        if (!value || !*value)
            continue;
        if ((strcmp(name, "cluster") == 0 && channel_name_cluster(channel, value, error) < 0) ||
            (strcmp(name, "channel") == 0 &&
             channel_parse_address(value, &channel->address, error) < 0) ||
            (strcmp(name, "head") == 0 && channel_parse_address(value, head, error) < 0) ||
            (strcmp(name, "local") == 0 && channel_parse_address(value, own, error) < 0))
            return error_prefix(error, "the head's %s: ", name);
    }
    return 0;
}

static int explain_refusal(const struct node *node, const char *printed, struct error *error)
{
    static const char speaker[] = "vagus-worker: ";
    const char *cause = NULL;

    for (const char *line = printed; (line = strstr(line, speaker));)
        cause = line += strlen(speaker);
    if (!cause)
        return error_set(error, EACCES, "cannot join %s: %s", node->head, printed);
    return error_set(error, EACCES, "%.*s", (int)strcspn(cause, "\n"), cause);
}

int node_probe(const struct node *node, struct channel *channel, struct error *error)
{
    struct service probe = describe_worker(node);
    struct address own = {0}, head = {0};
    struct subprocess worker;

    *channel = (struct channel){.cluster = "unspecified"};
    service_add(&probe, "--probe", NULL);

    int result = service_capture(&probe, &worker, error);
    if (result > 0)
        result = explain_refusal(node, (char *)worker.errors.data, error);
    if (result == 0)
        result = read_answer((char *)worker.output.data, channel, &own, &head, error);
    service_release(&probe);
    subprocess_release(&worker);
    if (result < 0 || channel->address.any.sa_family == AF_UNSPEC)
        return result;

    if (address_is_multicast(&channel->address)) {
        channel_find_interface(channel, &own);
    } else {
        /* The head's own idea of its address may be a wildcard, or lie behind NAT. */
        address_set_port(&head, address_port(&channel->address));
        channel->address = head;
    }
    return 0;
}

int node_trade_token(const struct node *node, char key_path[PATH_MAX], struct error *error)
{
    struct channel channel;
    struct key key;

    if (key_load(node->key_path, &key, error) < 0)
        return -1;
    if (!key_token_id(key.node))
        return file_path(key_path, error, "%s", node->key_path);
    if (file_path(key_path, error, "%s/" STATE_NODE_KEY, node->folder) < 0)
        return -1;
    return access(key_path, F_OK) == 0 ? 0 : node_probe(node, &channel, error);
}
