/* The head of a cluster, as `up` starts it: gmetad and the dispatcher. */
#pragma once

#include <limits.h>

#include "cluster/account.h"
#include "cluster/channel.h"
#include "cluster/supervisor.h"

/* Clear of Ganglia's 8649 and 8651 to 8654, and of its group 239.2.11.71. */
enum {
    HEAD_HTTP_PORT = 8650,
    HEAD_PORT = 8655,
    HEAD_METRICS_PORT = 8656,
    HEAD_XML_PORT = 8657,
    HEAD_QUERY_PORT = 8658,
};
#define HEAD_GROUP "239.2.11.86"

struct head {
    char folder[PATH_MAX];
    struct address dispatcher;
    struct address http;
    struct address xml;            /* its port means nothing */
    uint16_t xml_port, query_port; /* 0 for none */
    struct channel channel;
    unsigned step;
    bool show_commands;
    bool is_standby;
    struct account monitor;            /* of gmetad */
    struct service dispatcher_options; /* the words that are passed on */
};

/* Checks that the ports are free, and picks one for each address whose port is 0. */
int head_claim_ports(struct head *head, struct error *error);

/* Starts both daemons, each a stage of its own, and waits until they are ready. */
int head_start(struct supervisor *supervisor, const struct head *head, struct error *error);

/* Call it once the daemons have stopped. It removes the socket that gmetad could not, having given
 * up root. */
void head_tidy(const struct head *head);

/* Where this machine reaches something that listens on `address`. */
struct address head_local_address(const struct address *address);

/* The name of a file that this head must not share with one on another machine, as "gmetad.conf" or
 * for a standby "gmetad.HOST.conf". Returns `name`. */
const char *head_own_file(bool is_standby, const char *stem, const char *suffix,
                          char name[NAME_MAX]);
