#include "api/routes.h"

#include <string.h>

#include "http/parameter.h"

struct route {
    const char *path;
    route_handler *handler;
    const char *parameters; /* NULL where other programs add some of their own */
};

static const struct route routes[] = {
    {"/api/v1/grid", serve_grid, ""},
    {"/api/v1/summary", serve_summary, "cluster"},
    {"/api/v1/alerts", serve_alerts, "cluster host offset"},
    {"/api/v1/rules", serve_rules, ""},
    {"/api/v1/annotations", serve_annotations, "cluster host kind start end range limit"},
    {"/api/v1/hosts", serve_hosts, "cluster host_regex state"},
    {"/api/v1/host", serve_host, "cluster host"},
    {"/api/v1/value", serve_value, "cluster host metric"},
    {"/api/v1/values", serve_values, "cluster host_regex metric select"},
    {"/api/v1/metrics", serve_catalog, "cluster offset"},
    {"/api/v1/search", serve_search, "q limit"},
    {"/api/v1/network", serve_network, "cluster host_regex"},
    {"/api/v1/history", serve_history,
     "cluster host host_regex metric metric_regex select report view item start end range points "
     "reduce limit format"},
    {"/api/v1/archive", serve_archive, "cluster host host_regex"},
    {"/api/v1/views", serve_views, ""},
    {"/api/v1/nodes", serve_nodes, ""},
    {"/api/v1/jobs", serve_jobs, "source state user name q before limit page"},
    {"/api/v1/job", serve_job, "source job task attempts from to"},
    {"/api/v1/job_attempts", serve_job_attempts, "source job state node order offset limit"},
    {"/api/v1/stays", serve_stays, "source node start end range"},
    {"/api/v1/users", serve_users, ""},
    {"/api/v1/running", serve_running, "source"},
    {"/api/v1/tasks", serve_tasks, "job"},
    {"/api/v1/usage", serve_usage, "source by since until user name node wasteful format"},
    {"/api/v1/attempts", serve_attempts, "node start end range limit"},
    {"/api/v1/why", serve_why, "job task"},
    {"/api/v1/output", serve_output, "job task"},
    {"/metrics", serve_prometheus, "cluster host_regex select"},
    {"/healthz", serve_health, NULL},
    {"/graph.php", serve_graph_php, NULL},
    {"/stacked.php", serve_stacked_php, NULL},
    {"/graph_all_periods.php", serve_all_periods, NULL},
    {"/nagios/check_metric.php", serve_check_metric, NULL},
    {"/nagios/check_heartbeat.php", serve_check_heartbeat, NULL},
    {"/nagios/check_multiple_metrics.php", serve_check_multiple, NULL},
    {"/nagios/check_multiple_metrics_warn.php", serve_check_multiple_warn, NULL},
    {"/nagios/check_host_regex.php", serve_check_host_regex, NULL},
    {"/nagios/check_metric_regex.php", serve_check_metric_regex, NULL},
    {"/nagios/check_value_same_everywhere.php", serve_check_same, NULL},
    {"/nagios/check_for_stuck_gmonds.php", serve_check_stuck, NULL},
    {"/api/metrics.php", serve_metrics_php, NULL},
    {"/api/search.php", serve_search_php, NULL},
    {"/api/metrics_autocomplete.php", serve_autocomplete_php, NULL},
    {"/api/rundeck.php", serve_rundeck_php, NULL},
    {"/api/host.php", serve_host_php, NULL},
    {"/api/views.php", serve_views_php, NULL},
    {"/api/events.php", serve_events_php, NULL},
};

static const struct route *find(const char *path)
{
    for (size_t i = 0; i < sizeof routes / sizeof *routes; i++)
        if (strcmp(path, routes[i].path) == 0)
            return &routes[i];
    return NULL;
}

bool route_exists(const char *path)
{
    return find(path) != NULL;
}

int route_answer(void *context, struct request *request, struct error *error)
{
    const struct route *route = find(request_path(request));

    if (route->parameters && parameters_allow(request, route->parameters, error) < 0)
        return -1;
    return route->handler(context, request, error);
}
