/* Why is a node idle? One finding for each symptom, however many nodes show it. */
#include <math.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "doctor/checks.h"
#include "listing/table.h"
#include "listing/text.h"

enum { MOST_NAMED = 8, DETAIL_SIZE = 160 };

/* Seconds. Less than this may be the time that the worker's greeting took. */
static const double LARGEST_SKEW = 5;

/* Seconds. A new node's gmond must start, and lost datagrams take the tunnel only after a while. */
static const double FIRST_METRICS_DUE = 10;

/* A node that gives less than this part of its capacity looks idle. */
static const double SMALLEST_SHARE = 0.5;

/* Says whether the node has the symptom, and may add a few words on it. */
typedef bool symptom_test(const json_t *node, char detail[DETAIL_SIZE]);

static bool has(const json_t *node, const char *key, const char *value)
{
    return strcmp(json_get_text(node, key), value) == 0;
}

static bool is_connected(const json_t *node)
{
    return !has(node, "state", "down") && !has(node, "state", "silent") &&
           !has(node, "state", "revoked");
}

static bool in_state(const json_t *node, const char *state, char detail[DETAIL_SIZE])
{
    snprintf(detail, DETAIL_SIZE, "%s", json_get_text(node, "reason"));
    return has(node, "state", state);
}

static bool is_away(const json_t *node, char detail[DETAIL_SIZE])
{
    return in_state(node, "down", detail) || in_state(node, "silent", detail);
}

static bool is_drained(const json_t *node, char detail[DETAIL_SIZE])
{
    return in_state(node, "drained", detail) || in_state(node, "draining", detail);
}

static bool is_set_aside(const json_t *node, char detail[DETAIL_SIZE])
{
    return in_state(node, "set-aside", detail);
}

static bool is_paused(const json_t *node, char detail[DETAIL_SIZE] UNUSED)
{
    return has(node, "state", "paused");
}

static bool is_revoked(const json_t *node, char detail[DETAIL_SIZE])
{
    return in_state(node, "revoked", detail);
}

static bool lacks_metrics(const json_t *node)
{
    return is_connected(node) && has(node, "metrics", "none");
}

static bool is_unheard(const json_t *node, char detail[DETAIL_SIZE] UNUSED)
{
    return lacks_metrics(node);
}

static bool is_tunnelled(const json_t *node, char detail[DETAIL_SIZE] UNUSED)
{
    return is_connected(node) && has(node, "metrics", "tunnelled");
}

static bool is_skewed(const json_t *node, char detail[DETAIL_SIZE])
{
    double skew = json_get_number(node, "clock_skew");
    char span[TEXT_SIZE];

    if (!is_connected(node) || !(fabs(skew) > LARGEST_SKEW))
        return false;
    snprintf(detail, DETAIL_SIZE, "%s %s", text_duration(fabs(skew), span),
             skew > 0 ? "ahead" : "behind");
    return true;
}

static bool is_for_another(const json_t *node, char detail[DETAIL_SIZE])
{
    const struct passwd *self = getpwuid(geteuid());
    const char *user = json_get_text(node, "user");

    snprintf(detail, DETAIL_SIZE, "only for %s", user);
    return has(node, "state", "up") && json_get_number(node, "slots") > 0 && user[0] && self &&
           strcmp(user, self->pw_name) != 0;
}

static bool is_weak(const json_t *node, char detail[DETAIL_SIZE])
{
    double weight = json_get_number(node, "weight"), foreign = json_get_number(node, "foreign");
    double capacity = fmin(json_get_number(node, "slots"), json_get_number(node, "cores"));
    double speed = json_get_number(node, "speed");

    if (foreign >= 1)
        snprintf(detail, DETAIL_SIZE, "weight %.2f, %.0f foreign threads", weight, foreign);
    else if (speed < 1)
        snprintf(detail, DETAIL_SIZE, "weight %.2f, speed %.2f", weight, speed);
    else
        snprintf(detail, DETAIL_SIZE, "weight %.2f, short of memory", weight);
    return has(node, "state", "up") && weight < SMALLEST_SHARE * capacity;
}

static const struct symptom {
    const char *check;
    symptom_test *shown_by;
    enum verdict verdict;
    const char *text, *advice;
} symptoms[] = {
    {"away", is_away, VERDICT_PROBLEM, "Not connected", "Run `vagus doctor` there."},
    {"revoked", is_revoked, VERDICT_WARNING, "Key revoked",
     "`vagus key --restore NAME` admits a node again."},
    {"drained", is_drained, VERDICT_WARNING, "Drained",
     "`vagus resume NAME` gives a node work again."},
    {"paused", is_paused, VERDICT_WARNING, "Paused for its owner",
     "A node that joined with --yield takes work again once its owner leaves it idle."},
    {"set-aside", is_set_aside, VERDICT_WARNING, "Set aside for a while",
     "Try a failed command with `vagus exec --nodes NAME`; `vagus resume NAME` ends the pause."},
    {"metrics", is_unheard, VERDICT_PROBLEM, "No fresh metrics",
     "Such a node is weighted as if idle. Its gmond must run, and report under the node's name."},
    {"tunnel", is_tunnelled, VERDICT_WARNING,
     "Datagrams do not arrive, so metrics take the worker's connection",
     "That works. For the direct way, let the metrics' UDP port through the head's firewall; where "
     "the network drops multicast, start the head with --unicast."},
    {"clock", is_skewed, VERDICT_WARNING, "Clock differs from the head's",
     "Run an NTP client on both. Scheduling and history go by the head's clock, but file times and "
     "logs do not."},
    {"user", is_for_another, VERDICT_WARNING, "Will not run your tasks",
     "A node that root starts runs everyone's."},
    {"load", is_weak, VERDICT_WARNING, "Gets little work",
     "That is the scheduler sparing it; `vagus why JOB` tells more."},
};

static void look_for(json_t *findings, const json_t *nodes, const struct symptom *symptom)
{
    char names[MOST_NAMED * (NODE_NAME_SIZE + DETAIL_SIZE + 8)] = "", more[48] = "";
    size_t count = 0;

    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);
        char detail[DETAIL_SIZE] = "";
        size_t size = strlen(names);

        if (symptom->shown_by(node, detail) && count++ < MOST_NAMED)
            snprintf(names + size, sizeof names - size, "%s%s%s%s%s", size ? ", " : "",
                     json_get_text(node, "name"), detail[0] ? " (" : "", detail,
                     detail[0] ? ")" : "");
    }
    if (count == 0)
        return;
    if (count > MOST_NAMED)
        snprintf(more, sizeof more, " and %zu more", count - MOST_NAMED);
    findings_add(findings, symptom->check, symptom->verdict, "%s: %s%s.", symptom->text, names,
                 more);
    findings_advise(findings, "%s", symptom->advice);
}

bool expects_first_metrics(const json_t *nodes, double waited)
{
    for (size_t i = 0; waited < FIRST_METRICS_DUE && i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);

        if (lacks_metrics(node) && json_get_number(node, "connected") < FIRST_METRICS_DUE)
            return true;
    }
    return false;
}

void check_nodes(json_t *findings, const json_t *nodes)
{
    double slots = 0;
    size_t up = 0;

    for (size_t i = 0; i < json_array_size(nodes); i++) {
        const json_t *node = json_array_get(nodes, i);

        up += has(node, "state", "up");
        slots += has(node, "state", "up") ? json_get_number(node, "slots") : 0;
    }
    findings_add(findings, "nodes", slots > 0 ? VERDICT_OK : VERDICT_PROBLEM,
                 "Nodes up: %zu of %zu, with %.0f slot%s.", up, json_array_size(nodes), slots,
                 slots == 1 ? "" : "s");
    if (slots == 0)
        findings_advise(findings, "Jobs wait until a node with slots is up. Add one with `vagus "
                                  "join`; `vagus doctor HEAD --key FILE` there tests its way in.");
    for (size_t i = 0; i < sizeof symptoms / sizeof *symptoms; i++)
        look_for(findings, nodes, &symptoms[i]);
}
