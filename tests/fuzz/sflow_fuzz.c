/* sFlow datagrams, each after a 16-bit length. No number that they make may be negative or endless.
 */
#include <math.h>
#include <stdlib.h>

#include "base/pack.h"
#include "fuzz/fuzz.h"
#include "ganglia/sflow/collector.h"

static void check(void *context UNUSED, struct series *series)
{
    if (series->metadata->type != METRIC_STRING &&
        !(isfinite(series->number) && series->number >= 0))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct model_settings limits = MODEL_DEFAULTS;
    struct sflow_settings settings;
    double now = 0;

    limits.most_hosts = 2;
    limits.observer.series_set = check;
    for (int subject = 0; subject < SFLOW_SUBJECTS; subject++) {
        settings.accept[subject] = true;
        settings.multiple[subject] = size % 8 < 4;
    }

    struct model *model = model_create(&limits);
    struct sflow_collector *collector = sflow_collector_create(model_add_cluster(model, "c"));
    sflow_collector_configure(collector, &settings);
    for (struct unpack input = unpack_from(data, size); input.left > 2;) {
        size_t length = unpack_u16(&input);

        length = length < input.left ? length : input.left;
        now += length % 2 ? 700 : 20;
        sflow_collect(collector, unpack_raw(&input, length), length, now);
    }
    sflow_collector_destroy(collector);
    model_destroy(model);
    return 0;
}
