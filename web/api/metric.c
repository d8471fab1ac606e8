#include "api/metric.h"

#include <stdio.h>

#include "base/json.h"
#include "ganglia/datagram/labels.h"

json_t *metric_labels(const struct metadata *metadata)
{
    json_t *labels = json_object();
    struct metric_label label;

    for (size_t at = 0; metadata_next_label(metadata, &at, &label);)
        labels = json_merge(labels, json_pack("{so}", label.key, json_of_text(label.value)));
    return labels;
}

json_t *metric_describe(const struct metadata *metadata)
{
    return json_pack("{so so so so so ss ss so so}", "name", json_of_text(metadata->name), "title",
                     json_of_text(metadata_extra(metadata, "TITLE")), "description",
                     json_of_text(metadata_extra(metadata, "DESC")), "group",
                     json_of_text(metadata_extra(metadata, "GROUP")), "units",
                     json_of_text(metadata->units), "type", metric_type_name(metadata->type),
                     "slope", metric_slope_name(metadata->slope), "family",
                     json_of_text(metadata_family(metadata)), "labels", metric_labels(metadata));
}

bool metric_is_stale(const struct series *series, double now)
{
    return !host_is_up(series->host, now) || now >= series_stale_from(series);
}

double metric_level(const struct view *view, const struct series *series)
{
    return metadata_is_total(series->metadata) ? view->rate(series) : series->number;
}

const char *metric_level_units(const struct metadata *metadata, char units[MODEL_NAME_SIZE])
{
    snprintf(units, MODEL_NAME_SIZE, "%.200s%s", metadata->units,
             metadata_is_total(metadata) ? "/sec" : "");
    return units;
}
