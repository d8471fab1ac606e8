/* Why is the dashboard empty? */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "cluster/head.h"
#include "control/client/connection.h"
#include "control/state_folder.h"
#include "doctor/checks.h"
#include "ganglia/stream/stream.h"
#include "listing/table.h"

/* Seconds. gmetad answers at once with every host that is up, but a host that is starting needs
 * this long. */
static const double PATIENCE = 3;

static bool hears_a_host(struct connection *gmetad)
{
    double deadline = clock_monotonic() + PATIENCE;
    struct pack *request = connection_begin(gmetad, STREAM_FOLLOW);
    struct unpack body;
    uint16_t type;

    pack_u32(request, 1);
    pack_string(request, STREAM_HEARTBEAT);
    connection_end(gmetad);
    while (!gmetad->broken && clock_monotonic() < deadline) {
        connection_wait(gmetad, NULL, 0, deadline - clock_monotonic());
        while (connection_next(gmetad, &type, &body))
            if (type == STREAM_VALUE)
                return true;
    }
    return false;
}

static void check_gmetad(json_t *findings, const char *socket, const char *channel)
{
    struct connection gmetad = CONNECTION_CLOSED;

    if (connection_open(&gmetad, socket, NULL) < 0) {
        bool barred = errno == EACCES;

        findings_add(findings, "gmetad", barred ? VERDICT_WARNING : VERDICT_PROBLEM,
                     "Cannot reach gmetad at %s: %s.", socket, strerror(errno));
        findings_advise(findings, barred ? "Run this as root, or as the user that gmetad runs as."
                                         : "Start it with `vagus up` or its systemd unit. If it "
                                           "keeps ending, its log says why.");
    } else if (hears_a_host(&gmetad)) {
        findings_add(findings, "gmetad", VERDICT_OK, "gmetad runs, and hears metrics.");
    } else {
        findings_add(findings, "gmetad", VERDICT_PROBLEM,
                     "gmetad reports no host that is up, so the dashboard is empty.");
        findings_advise(findings,
                        "Start a node with `vagus join`, or a gmond that sends to %s. If one runs, "
                        "let that UDP port through the firewall, and run `vagus doctor` there.",
                        channel[0] ? channel : "a channel or data source of gmetad.conf");
    }
    connection_close(&gmetad);
}

static void check_dashboard(json_t *findings, const char *text)
{
    struct address dashboard;

    if (channel_parse_address(text, &dashboard, NULL) < 0)
        return;

    struct address local = head_local_address(&dashboard);
    if (knock(&local) < 0) {
        findings_add(findings, "dashboard", VERDICT_PROBLEM, "The dashboard at %s is closed: %s.",
                     text, strerror(errno));
        findings_advise(findings, "gmetad serves it; see the output of `vagus up`.");
        return;
    }
    findings_add(findings, "dashboard", VERDICT_OK, "The dashboard is at http://%s/%s", text,
                 address_is_loopback(&dashboard)
                     ? ", for this machine alone; `vagus up --http-listen` opens it to others."
                     : "");
}

static void check_own_channel(json_t *findings, const json_t *setup)
{
    struct channel channel = {0};

    snprintf(channel.interface, sizeof channel.interface, "%s", json_get_text(setup, "interface"));
    if (channel_parse_address(json_get_text(setup, "channel"), &channel.address, NULL) == 0)
        check_multicast(findings, &channel);
}

void check_monitoring(json_t *findings, const char *folder, const json_t *setup)
{
    char socket[PATH_MAX];

    if (file_path(socket, NULL, "%s/" STATE_STREAM_SOCKET, folder) == 0 &&
        (setup || access(socket, F_OK) == 0))
        check_gmetad(findings, socket, json_get_text(setup, "channel"));
    check_dashboard(findings, json_get_text(setup, "dashboard"));
    check_own_channel(findings, setup);
}
