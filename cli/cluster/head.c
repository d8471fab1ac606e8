#include "cluster/head.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/lease/lease.h"
#include "cluster/config.h"
#include "control/state_folder.h"

enum { MOST_CLAIMS = 5 };

struct claims {
    int sockets[MOST_CLAIMS];
    size_t count;
};

/* Check the port here. The daemons would fail too, but could not name the flag that changes it. */
static int claim(struct claims *claims, struct address *address, int type, const char *flag,
                 struct error *error)
{
    struct error cause;
    int socket = channel_bind(address, type, &cause);

    if (socket >= 0) {
        claims->sockets[claims->count++] = socket;
        if (type != SOCK_STREAM || listen(socket, 1) == 0)
            return 0;
        error_system(&cause, "cannot listen on port %u", address_port(address));
    }
    if (errno == EADDRNOTAVAIL)
        return error_set(error, errno, "%s; that is no address of this machine", cause.text);
    return error_set(error, errno, "%s; choose another port with %s", cause.text, flag);
}

static int claim_xml(struct claims *claims, struct address address, uint16_t port, const char *flag,
                     struct error *error)
{
    address_set_port(&address, port);
    return port ? claim(claims, &address, SOCK_STREAM, flag, error) : 0;
}

int head_claim_ports(struct head *head, struct error *error)
{
    struct claims claims = {0};
    bool failed = claim(&claims, &head->dispatcher, SOCK_STREAM, "--port", error) < 0 ||
                  claim(&claims, &head->http, SOCK_STREAM, "--http-port", error) < 0 ||
                  claim(&claims, &head->channel.address, SOCK_DGRAM, "--metrics-port", error) < 0 ||
                  claim_xml(&claims, head->xml, head->xml_port, "--xml-port", error) < 0 ||
                  claim_xml(&claims, head->xml, head->query_port, "--query-port", error) < 0;

    while (claims.count > 0)
        file_close(claims.sockets[--claims.count]);
    return failed ? -1 : 0;
}

struct address head_local_address(const struct address *address)
{
    struct address local = *address;

    if (address_is_wildcard(address))
        address_parse(address->any.sa_family == AF_INET ? "127.0.0.1" : "::1",
                      address_port(address), &local, NULL);
    return local;
}

const char *head_own_file(bool is_standby, const char *stem, const char *suffix,
                          char name[NAME_MAX])
{
    struct utsname machine;

    uname(&machine);
    snprintf(name, NAME_MAX, "%s%s%s%s", stem, is_standby ? "." : "",
             is_standby ? machine.nodename : "", suffix);
    return name;
}

static int start_gmetad(struct supervisor *supervisor, const struct head *head, struct error *error)
{
    struct service gmetad = {.title = "gmetad"};
    char config[PATH_MAX], rrds[PATH_MAX], name[NAME_MAX];

    head_own_file(head->is_standby, "gmetad", ".conf", name);
    if (file_path(config, error, "%s/%s", head->folder, name) < 0 ||
        file_path(rrds, error, "%s/rrds", head->folder) < 0 ||
        folder_create(rrds, 0755, error) < 0 || config_write_gmetad(config, head, error) < 0)
        return -1;
    account_admit(&head->monitor, head->folder);
    service_add(&gmetad, "gmetad", "--foreground", "--adopt", "-c", config, NULL);
    return supervisor_start(supervisor, &gmetad, error);
}

static int start_dispatcher(struct supervisor *supervisor, const struct head *head,
                            struct error *error)
{
    struct service dispatcher = {.title = "the dispatcher"};
    char listen[ADDRESS_TEXT_SIZE], channel[ADDRESS_TEXT_SIZE], stream[PATH_MAX];

    if (file_path(stream, error, "%s/%s", head->folder, STATE_STREAM_SOCKET) < 0)
        return -1;
    service_add(&dispatcher, "vagus-dispatcher", "--dir", head->folder, "--listen",
                address_text(&head->dispatcher, listen), "--cluster", head->channel.cluster,
                "--metrics-channel", address_text(&head->channel.address, channel),
                "--stream-socket", stream, NULL);
    /* Other programs may run as that user too, so it reads only what the dashboard shows anyway. */
    if (*head->monitor.name && config_may_show_commands(head))
        service_add(&dispatcher, "--reader", head->monitor.name, NULL);
    service_add_all(&dispatcher, &head->dispatcher_options);
    return supervisor_start(supervisor, &dispatcher, error);
}

int head_start(struct supervisor *supervisor, const struct head *head, struct error *error)
{
    char own_id[16];

    snprintf(own_id, sizeof own_id, "%d", getpid());
    if (setenv(LEASE_HOLDER_VARIABLE, own_id, true) < 0)
        return error_no_memory(error);
    if ((head->is_standby && lease_enable(head->folder, error) < 0) ||
        start_gmetad(supervisor, head, error) < 0 || supervisor_await(supervisor, error) < 0 ||
        start_dispatcher(supervisor, head, error) < 0)
        return -1;
    return supervisor_await(supervisor, error);
}

void head_tidy(const struct head *head)
{
    char stream[PATH_MAX];

    if (!lease_is_enabled(head->folder) &&
        file_path(stream, NULL, "%s/%s", head->folder, STATE_STREAM_SOCKET) == 0)
        unlink(stream);
}
