/* Can this machine get through to the head? */
#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/net/socket.h"
#include "doctor/checks.h"

enum { PATIENCE_SECONDS = 4, MOST_ADDRESSES = 4 };

int knock(const struct address *address)
{
    return socket_knock(address, PATIENCE_SECONDS);
}

static void explain_closed_port(json_t *findings, const struct endpoint *head, int failure)
{
    findings_add(findings, "port", VERDICT_PROBLEM, "TCP port %u of %s %s: %s.", head->port,
                 head->host, failure == ECONNREFUSED ? "is closed" : "is out of reach",
                 strerror(failure));
    if (failure == ECONNREFUSED)
        findings_advise(findings, "Start the head with `vagus up --listen ADDRESS`: without that "
                                  "flag it stays on loopback. Check its --port, and its firewall.");
    else
        findings_advise(findings,
                        "Check the address and the route to it, and let TCP port %u through the "
                        "head's firewall.",
                        head->port);
}

static bool check_port(json_t *findings, const char *head)
{
    struct address addresses[MOST_ADDRESSES];
    struct endpoint endpoint;
    struct error error;
    int count = endpoint_parse(head, 0, &endpoint, &error) < 0
                    ? -1
                    : address_resolve(endpoint.host, endpoint.port, AF_UNSPEC, addresses,
                                      MOST_ADDRESSES, &error);

    if (count < 0) {
        findings_add(findings, "port", VERDICT_PROBLEM, "The head cannot be found: %s.",
                     error.text);
        findings_advise(findings, "Give its address, or add its name to DNS or /etc/hosts.");
        return false;
    }
    for (int i = 0; i < count; i++) {
        if (knock(&addresses[i]) == 0) {
            findings_add(findings, "port", VERDICT_OK, "The head's port is open at %s.", head);
            return true;
        }
    }
    explain_closed_port(findings, &endpoint, errno);
    return false;
}

/* Of several heads, only the one that serves listens. */
static bool check_ports(json_t *findings, const char *heads)
{
    json_t *closed = json_array();
    struct pack list = {0};
    bool is_open = false;

    endpoints_add(&list, heads, 0, NULL);
    STRING_LIST_EACH (head, string_list_of(&list)) {
        json_t *own = json_array();

        if (!is_open) {
            is_open = check_port(own, head);
            json_array_extend(is_open ? findings : closed, own);
        }
        json_decref(own);
    }
    if (!is_open)
        json_array_extend(findings, closed);
    json_decref(closed);
    pack_release(&list);
    return is_open;
}

static bool check_key_file(json_t *findings, const char *path, const char *given_name,
                           char name[NODE_NAME_SIZE])
{
    struct error error;
    struct stat file;

    if (node_name_for_key(&(struct node_options){.name = given_name}, path, name, &error) < 0) {
        findings_add(findings, "key", VERDICT_PROBLEM, "The key is of no use: %s.", error.text);
        findings_advise(findings, "Run `vagus key NAME` on the head, and copy its output here.");
        return false;
    }
    if (stat(path, &file) == 0 && (file.st_mode & S_IROTH)) {
        findings_add(findings, "key-file", VERDICT_WARNING, "Every user can read the key %s.",
                     path);
        findings_advise(findings, "Whoever has it can pose as %s: `chmod 600` it.", name);
    }
    return true;
}

static bool can_multicast(const char *interface)
{
    const short needed = IFF_UP | IFF_RUNNING | IFF_MULTICAST;
    int probe = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct ifreq request = {0};

    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", interface);

    bool can = ioctl(probe, SIOCGIFFLAGS, &request) == 0 && (request.ifr_flags & needed) == needed;
    file_close(probe);
    return can;
}

/* Connecting a datagram socket looks up the route, and sends nothing. */
static bool has_route(const struct address *group)
{
    int probe = socket(group->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool found = connect(probe, &group->any, address_size(group)) == 0;

    file_close(probe);
    return found;
}

void check_multicast(json_t *findings, const struct channel *channel)
{
    const char *interface = channel->interface;
    char group[ADDRESS_TEXT_SIZE];

    if (!address_is_multicast(&channel->address))
        return;
    address_host_text(&channel->address, group);
    if (interface[0] ? can_multicast(interface) : has_route(&channel->address)) {
        findings_add(findings, "multicast", VERDICT_OK, "Metrics can leave for the group %s%s%s.",
                     group, interface[0] ? " on " : "", interface);
    } else if (interface[0]) {
        findings_add(findings, "multicast", VERDICT_WARNING, "%s is down, or cannot multicast.",
                     interface);
        findings_advise(findings,
                        "Run `ip link set %s up multicast on`, or start the head with --unicast.",
                        interface);
    } else {
        findings_add(findings, "multicast", VERDICT_WARNING,
                     "This machine has no route to the multicast group %s.", group);
        findings_advise(findings,
                        "Run `ip route add %s dev INTERFACE`, or start the head with --unicast.",
                        group);
    }
}

bool check_way_to_head(json_t *findings, const char *head, const char *key_path, const char *name)
{
    char chosen[NODE_NAME_SIZE];
    struct node node = {.name = chosen, .folder = "/", .head = head, .key_path = key_path};
    struct channel channel;
    struct error error;
    bool has_key = key_path && check_key_file(findings, key_path, name, chosen);

    if (!check_ports(findings, head) || !has_key)
        return false;
    if (node_probe(&node, &channel, &error) < 0) {
        findings_add(findings, "key", VERDICT_PROBLEM, "The key %s fails: %s.", key_path,
                     error.text);
        findings_advise(findings,
                        "On the head, `vagus key %s` prints the right one, and `vagus key "
                        "--restore %s` admits one that was revoked.",
                        chosen, chosen);
        return false;
    }
    findings_add(findings, "key", VERDICT_OK, "Cluster \"%s\" admits this key, as %s.",
                 channel.cluster, chosen);
    check_multicast(findings, &channel);
    return true;
}
