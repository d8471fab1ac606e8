/* The JSON of /status: the counters of Ganglia's that mean something here, and our own. */
#include "daemon/private.h"

#include <sys/utsname.h>

#include "base/clock.h"
#include "base/json.h"

static void add_figure(void *figures, const struct view_figure *figure)
{
    json_object_set_new(figures, figure->name, json_of_number(figure->value));
}

/* Here `since` is a whole number. */
static void add_alert(void *alerts, const struct view_alert *alert)
{
    json_append(alerts, json_merge(view_alert_json(alert),
                                   json_pack("{sI}", "since", (json_int_t)alert->since)));
}

static json_int_t figure(const json_t *figures, const char *name)
{
    return json_integer_value(json_object_get(figures, name));
}

static json_t *counter(json_int_t count)
{
    return json_pack("{s:I}", "num", count);
}

static json_t *ganglia_counters(const struct daemon *daemon, const json_t *figures)
{
    struct ports_counts asked = ports_counts(daemon->ports);
    json_int_t written = figure(figures, "samples_written_total");
    json_int_t exported = figure(figures, "carbon_lines_total");
    json_t *sent = json_pack("{s:o, s:o, s:o}", "all", counter(written + exported), "rrdtool",
                             counter(written), "graphite", counter(exported));
    json_t *requests =
        json_pack("{s:o, s:o, s:o}", "all", counter(asked.dumps + asked.queries), "interactive",
                  counter(asked.queries), "xml", counter(asked.dumps));
    json_int_t failed = figure(figures, "polls_failed_total");
    json_t *polls =
        json_pack("{s:o, s:o, s:I}", "ok", counter(figure(figures, "polls_total") - failed),
                  "failed", counter(failed), "misses", figure(figures, "steps_missed_total"));

    return json_pack("{s:{s:I}, s:o, s:o, s:o}", "received", "all",
                     figure(figures, "polled_values_total") + figure(figures, "datagrams_total"),
                     "sent", sent, "requests", requests, "polls", polls);
}

char *status_report(void *context)
{
    struct daemon *daemon = context;
    json_t *figures = json_object(), *alerts = json_array(), *problems = json_array();
    json_int_t now = (json_int_t)(clock_wall() * 1000);
    json_int_t uptime = (json_int_t)((clock_monotonic() - daemon->started) * 1000);
    struct utsname machine;

    uname(&machine);
    figures_visit(daemon, add_figure, figures);
    alerts_visit(daemon->alerts, add_alert, &alerts);
    for (const struct problem *problem = daemon->problems.first; problem; problem = problem->next)
        json_append(&problems, json_of_text(problem->text));

    json_t *status = json_pack("{s:o, s:o, s:s, s:I, s:I, s:I, s:I, s:o, s:o, s:o, s:o}", "host",
                               json_of_text(machine.nodename), "gridname",
                               json_of_text(daemon->config->grid_name), "version", VAGUS_VERSION,
                               "stattime", now, "boottime", now - uptime, "uptime", uptime / 1000,
                               "uptimeMillis", uptime, "metrics", ganglia_counters(daemon, figures),
                               "figures", figures, "problems", problems, "alerts", alerts);
    char *text = json_dumps(status, JSON_COMPACT);
    json_decref(status);
    return text;
}
