#include "api/metric.h"

#include "base/json.h"

json_t *metric_describe(const struct metadata *metadata)
{
    return json_pack("{so so so so so ss ss}", "name", json_of_text(metadata->name), "title",
                     json_of_text(metadata_extra(metadata, "TITLE")), "description",
                     json_of_text(metadata_extra(metadata, "DESC")), "group",
                     json_of_text(metadata_extra(metadata, "GROUP")), "units",
                     json_of_text(metadata->units), "type", metric_type_name(metadata->type),
                     "slope", metric_slope_name(metadata->slope));
}

bool metric_is_stale(const struct series *series, double now)
{
    return !host_is_up(series->host, now) || now >= series_stale_from(series);
}
