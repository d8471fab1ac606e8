/* The daemon as the web module sees it. */
#include <math.h>

#include "daemon/private.h"

#include "ganglia/model/roster.h"
#include "grid/history.h"

static void each_member(void *context, view_member_visitor *visit, void *visitor)
{
    const struct daemon *daemon = context;
    const struct member *member;

    for (size_t at = 0; (member = roster_next(&daemon->grid->members, &at));) {
        const char *url = member->cluster ? member->cluster->url : member->authority;

        visit(visitor, &(struct view_member){.name = member->name,
                                             .is_grid = !member->cluster,
                                             .url = url ? url : "",
                                             .hosts_up = member->summary.hosts_up,
                                             .hosts_down = member->summary.hosts_down});
    }
}

static void each_sum(void *context, const char *name, view_sum_visitor *visit, void *visitor)
{
    const struct daemon *daemon = context;
    const struct member *member = name ? grid_find_member(daemon->grid, name) : NULL;
    const struct tally *tally;

    if (name && !member)
        return;

    const struct summary *summary = member ? &member->summary : grid_summary(daemon->grid);
    for (size_t at = 0; (tally = summary_next(summary, &at));)
        visit(visitor, &(struct view_sum){tally->metadata, tally->published.sum,
                                          tally->published.hosts, sums_mean(&tally->published)});
}

void daemon_each_alert(void *context, view_alert_visitor *visit, void *visitor)
{
    alerts_visit(((struct daemon *)context)->alerts, visit, visitor);
}

static void each_rule(void *context, view_rule_visitor *visit, void *visitor)
{
    alerts_visit_rules(((struct daemon *)context)->alerts, visit, visitor);
}

static json_t *list_annotations(void *context, const struct annotation_query *query)
{
    return alerts_list_annotations(((struct daemon *)context)->alerts, query);
}

static void each_problem(void *context, view_problem_visitor *visit, void *visitor)
{
    const struct daemon *daemon = context;

    for (const struct problem *problem = daemon->problems.first; problem; problem = problem->next)
        visit(visitor, problem->text);
}

static double rate(const struct series *series)
{
    const struct track *track = series->data;

    return track ? track->level : NAN;
}

static int fetch(void *context, const struct view_query *query, view_fetched *done,
                 void *done_context)
{
    return history_fetch(((struct daemon *)context)->grid, query, done, done_context);
}

static int ask_slurm(void *context, json_t *question, view_answered *done, void *done_context)
{
    return slurm_ask(((struct daemon *)context)->slurm, question, done, done_context);
}

struct view daemon_view(struct daemon *daemon)
{
    return (struct view){.context = daemon,
                         .grid_name = daemon->config->grid_name,
                         .model = daemon->grid->model,
                         .rate = rate,
                         .each_member = each_member,
                         .each_sum = each_sum,
                         .each_alert = daemon_each_alert,
                         .each_rule = each_rule,
                         .list_annotations = list_annotations,
                         .each_figure = figures_visit,
                         .each_problem = each_problem,
                         .ask_slurm = daemon->slurm ? ask_slurm : NULL,
                         .fetch = fetch};
}
