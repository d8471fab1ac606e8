#include "cluster/channel.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/net/interface.h"
#include "base/net/socket.h"

int channel_name_cluster(struct channel *channel, const char *name, struct error *error)
{
    bool usable = name[0] != '\0' && name[0] != '.' && strlen(name) < sizeof channel->cluster;

    for (const char *byte = name; *byte; byte++)
        usable &= (unsigned char)*byte >= ' ' && *byte != '/';
    if (!usable)
        return error_set(error, EINVAL,
                         "\"%s\" cannot name a cluster: use 1 to %d characters, with no slash and "
                         "no dot first",
                         name, CLUSTER_NAME_SIZE - 1);
    snprintf(channel->cluster, sizeof channel->cluster, "%s", name);
    return 0;
}

int channel_parse_address(const char *text, struct address *address, struct error *error)
{
    struct endpoint endpoint;

    if (endpoint_parse(text, 0, &endpoint, error) < 0)
        return -1;
    return address_parse(endpoint.host, endpoint.port, address, error);
}

bool channel_find_interface(struct channel *channel, const struct address *own)
{
    struct interface found = interface_with(own);

    snprintf(channel->interface, sizeof channel->interface, "%s",
             found.multicasts ? found.name : "");
    return found.multicasts;
}

int channel_bind(struct address *address, int type, struct error *error)
{
    char text[ADDRESS_TEXT_SIZE];
    int bound = socket(address->any.sa_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    /* SO_REUSEADDR lets TCP ignore connections that are closing. For UDP it would hide another
     * program on the port. */
    if (bound >= 0 &&
        setsockopt(bound, SOL_SOCKET, SO_REUSEADDR, &(int){type == SOCK_STREAM}, sizeof(int)) ==
            0 &&
        bind(bound, &address->any, address_size(address)) == 0 &&
        socket_own_address(bound, address) == 0)
        return bound;
    error_system(error, "cannot listen on %s", address_text(address, text));
    file_close(bound);
    return -1;
}
