/* gmetad's own health, in numbers. */
#include "daemon/private.h"

#include <math.h>

static void visit_all(const struct view_figure *figures, size_t count, view_figure_visitor *visit,
                      void *visitor)
{
    for (size_t i = 0; i < count; i++)
        if (!isnan(figures[i].value))
            visit(visitor, &figures[i]);
}

static void visit_input(const struct daemon *daemon, view_figure_visitor *visit, void *visitor)
{
    struct channel_counts heard = {0};
    struct source_counts polled = {0};

    for (struct channel **channel = daemon->channels; *channel; channel++) {
        struct channel_counts counts = channel_counts(*channel);

        heard.received += counts.received;
        heard.dropped += counts.dropped;
    }
    for (struct source **source = daemon->sources; *source; source++) {
        struct source_counts counts = source_counts(*source);

        polled.polls += counts.polls;
        polled.failures += counts.failures;
        polled.values += counts.values;
    }

    const struct view_figure figures[] = {
        {"datagrams_total", "Datagrams that have arrived", heard.received},
        {"datagrams_dropped_total", "Datagrams that were lost, malformed or refused",
         heard.dropped},
        {"polls_total", "Polls of data sources", polled.polls},
        {"polls_failed_total", "Polls in which no host delivered", polled.failures},
        {"polled_values_total", "Values that polls have brought", polled.values},
    };
    visit_all(figures, sizeof figures / sizeof *figures, visit, visitor);
}

static void visit_grid(const struct daemon *daemon, view_figure_visitor *visit, void *visitor)
{
    const struct grid *grid = daemon->grid;
    struct model_counts counts = model_counts(grid->model);
    size_t problems = 0;

    for (const struct problem *problem = daemon->problems.first; problem; problem = problem->next)
        problems++;

    const struct view_figure figures[] = {
        {"hosts", "Hosts in the live state", counts.hosts},
        {"series", "Series in the live state", counts.series},
        {"recent_bytes", "Memory that holds the last minutes in detail", grid->recent.used},
        {"samples_total", "Samples taken of hosts' series", grid->samples},
        {"steps_missed_total", "Steps at which a cluster was still being sampled",
         grid->missed_sweeps},
        {"problems", "Things that are wrong now", problems},
    };
    visit_all(figures, sizeof figures / sizeof *figures, visit, visitor);
}

static void visit_store(const struct store *store, view_figure_visitor *visit, void *visitor)
{
    struct store_health health = store_health(store);
    const struct view_figure figures[] = {
        {"stored_series", "Series that the store holds, summaries included", health.series},
        {"backlog_samples", "Samples that wait for their RRDs", health.backlog},
        {"write_lag_seconds", "How far the RRDs are behind", health.lag},
        {"samples_written_total", "Samples written to RRDs, summaries included", health.written},
        {"samples_dropped_total", "Samples that could not be kept", health.dropped},
        {"disk_free_bytes", "Room that is left for RRDs", health.free_space},
        {"rrd_bytes", "What the RRDs take of their budget", health.rrd_bytes},
    };

    visit_all(figures, sizeof figures / sizeof *figures, visit, visitor);
}

static void visit_carbon(const struct carbon *carbon, view_figure_visitor *visit, void *visitor)
{
    struct carbon_counts counts = carbon_counts(carbon);
    const struct view_figure figures[] = {
        {"carbon_lines_total", "Samples queued for Carbon", counts.exported},
        {"carbon_dropped_total", "Samples left out while that queue was full", counts.dropped},
    };

    visit_all(figures, sizeof figures / sizeof *figures, visit, visitor);
}

void figures_visit(void *context, view_figure_visitor *visit, void *visitor)
{
    const struct daemon *daemon = context;

    visit_input(daemon, visit, visitor);
    visit_grid(daemon, visit, visitor);
    if (daemon->store)
        visit_store(daemon->store, visit, visitor);
    if (daemon->carbon)
        visit_carbon(daemon->carbon, visit, visitor);
}
