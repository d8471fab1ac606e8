/* The routes that compute their answer. docs/openapi.yaml describes each. */
#pragma once

#include "ganglia/view.h"
#include "http/request.h"

/* What routes answer from. */
struct api {
    const struct view *view;
    struct walks *walks;
    struct offload *disk; /* for listing the archive, and reading saved reports */
    struct string_list view_folders;
    struct dispatcher *dispatcher; /* NULL for a monitor without jobs */
    bool show_commands;
};

/* As a request_handler. */
typedef int route_handler(const struct api *api, struct request *request, struct error *error);

route_handler serve_grid, serve_summary, serve_health;
route_handler serve_alerts, serve_rules, serve_annotations;
route_handler serve_hosts, serve_host, serve_value, serve_values;
route_handler serve_catalog, serve_search, serve_network, serve_prometheus;
route_handler serve_history, serve_archive, serve_views;
route_handler serve_nodes, serve_jobs, serve_job, serve_running, serve_attempts, serve_why;
route_handler serve_users, serve_output, serve_tasks, serve_usage, serve_job_attempts, serve_stays;

/* ganglia-web's. */
route_handler serve_graph_php, serve_stacked_php, serve_all_periods;
route_handler serve_check_metric, serve_check_heartbeat, serve_check_multiple;
route_handler serve_check_multiple_warn, serve_check_host_regex, serve_check_metric_regex;
route_handler serve_check_same, serve_check_stuck;
route_handler serve_metrics_php, serve_search_php, serve_autocomplete_php, serve_rundeck_php;
route_handler serve_host_php, serve_views_php, serve_events_php;

bool route_exists(const char *path);

/* For a path that has a route. Its context is the struct api. */
request_handler route_answer;
