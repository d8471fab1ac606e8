/* The grid as a whole: its members, their sums, and gmetad's own health. */
#include <string.h>

#include "api/routes.h"
#include "base/clock.h"
#include "base/json.h"
#include "http/parameter.h"
#include "select/lookup.h"

/* The sums that come with every member, which the overview shows. */
static const char *const headline_metrics[] = {
    "bytes_in",    "bytes_out",  "cpu_idle", "cpu_num",   "load_one",
    "mem_buffers", "mem_cached", "mem_free", "mem_total",
};

static json_t *describe_sum(const struct view_sum *sum)
{
    return json_pack("{so so sI so so}", "metric", json_of_text(sum->metadata->name), "sum",
                     json_of_number(sum->sum), "hosts", (json_int_t)sum->hosts, "mean",
                     json_of_number(sum->mean), "units", json_of_text(sum->metadata->units));
}

static void add_sum(void *list, const struct view_sum *sum)
{
    json_append(list, describe_sum(sum));
}

static void add_headline_sum(void *list, const struct view_sum *sum)
{
    for (size_t i = 0; i < sizeof headline_metrics / sizeof *headline_metrics; i++)
        if (strcmp(sum->metadata->name, headline_metrics[i]) == 0)
            add_sum(list, sum);
}

static json_t *list_sums(const struct view *view, const char *member, view_sum_visitor *add)
{
    json_t *sums = json_array();

    view->each_sum(view->context, member, add, &sums);
    return sums;
}

struct census {
    const struct view *view;
    json_t *members;
    json_int_t hosts_up, hosts_down;
};

static void add_member(void *context, const struct view_member *member)
{
    struct census *census = context;

    census->hosts_up += (json_int_t)member->hosts_up;
    census->hosts_down += (json_int_t)member->hosts_down;
    json_append(&census->members,
                json_pack("{so ss so sI sI so}", "name", json_of_text(member->name), "kind",
                          member->is_grid ? "grid" : "cluster", "url", json_of_text(member->url),
                          "hosts_up", (json_int_t)member->hosts_up, "hosts_down",
                          (json_int_t)member->hosts_down, "sums",
                          list_sums(census->view, member->name, add_headline_sum)));
}

static void count_alert(void *count, UNUSED const struct view_alert *alert)
{
    ++*(json_int_t *)count;
}

static void add_problem(void *list, const char *message)
{
    json_append(list, json_of_text(message));
}

static json_t *list_problems(const struct view *view)
{
    json_t *problems = json_array();

    view->each_problem(view->context, add_problem, &problems);
    return problems;
}

int serve_grid(const struct api *api, struct request *request, UNUSED struct error *error)
{
    const struct view *view = api->view;
    struct census census = {.view = view, .members = json_array()};
    json_int_t alerts = 0;

    view->each_member(view->context, add_member, &census);
    view->each_alert(view->context, count_alert, &alerts);
    request_send_json(
        request,
        json_pack("{so ss sf sI sI sI so so sb sb sb}", "name", json_of_text(view->grid_name),
                  "version", VAGUS_VERSION, "time", clock_wall(), "hosts_up", census.hosts_up,
                  "hosts_down", census.hosts_down, "alerts", alerts, "members", census.members,
                  "problems", list_problems(view), "dispatcher", api->dispatcher != NULL, "slurm",
                  view->ask_slurm != NULL, "show_commands", api->show_commands));
    return 0;
}

int serve_summary(const struct api *api, struct request *request, struct error *error)
{
    char member[MODEL_NAME_SIZE];

    if (lookup_member(api->view, request, API_PLACE.cluster, member, error) < 0)
        return -1;
    request_send_json(request, list_sums(api->view, *member ? member : NULL, add_sum));
    return 0;
}

/* Always 200: a source that is away is no reason for a supervisor to restart gmetad. */
int serve_health(const struct api *api, struct request *request, UNUSED struct error *error)
{
    json_t *problems = list_problems(api->view);

    request_send_json(request,
                      json_pack("{ss so}", "status", json_array_size(problems) ? "degraded" : "ok",
                                "problems", problems));
    return 0;
}
