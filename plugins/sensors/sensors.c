/* The plugin for temperatures, fans and power. */
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>

#include <vagus/plugin.h>

#include "sensors/discover.h"

enum { ROUNDS_BETWEEN_DISCOVERIES = 30 };

/* Inputs with nothing connected read as the ends of their chip's range. */
static const struct scale {
    const char *units;
    double divisor, lowest, highest;
} SCALES[SENSOR_KINDS] = {
    [SENSOR_TEMPERATURE] = {"C", 1e3, -126, 126.9},
    [SENSOR_FAN] = {"RPM", 1, 0, 65534},
    [SENSOR_POWER] = {"W", 1e6, 0, 1e6},
};

struct state {
    struct sensors sensors;
    unsigned rounds;
};

static double read_sensor(const struct sensor *sensor)
{
    const struct scale *scale = &SCALES[sensor->kind];
    char text[32], *end;

    if (sensor->fault && sensors_read_line(sensor->fault, text, sizeof text)[0] == '1')
        return NAN;
    sensors_read_line(sensor->input, text, sizeof text);

    double value = strtoll(text, &end, 10) / scale->divisor;
    return end > text && value >= scale->lowest && value <= scale->highest ? value : NAN;
}

static int collect(struct vagus_plugin_host *host)
{
    struct state *state = host->state;
    const char *ignored = host->parameter(host, "ignore", "");
    struct vagus_metric hottest = {
        .name = "cpu_temp", .value = -INFINITY, .units = "C", .title = "Hottest CPU Temperature"};

    if (state->rounds++ % ROUNDS_BETWEEN_DISCOVERIES == 0 &&
        sensors_discover(&state->sensors, host->parameter(host, "sys_root", "/sys")) < 0)
        return host->fail(host, "out of memory");
    if (state->sensors.count == 0)
        return VAGUS_PLUGIN_NOTHING;

    for (size_t i = 0; i < state->sensors.count; i++) {
        const struct sensor *sensor = &state->sensors.items[i];
        struct vagus_metric metric = {
            .name = sensor->name, .units = SCALES[sensor->kind].units, .title = sensor->title};

        if (fnmatch(ignored, sensor->name, FNM_EXTMATCH) == 0 ||
            isnan(metric.value = read_sensor(sensor)))
            continue;
        vagus_report(host, &metric);
        if (sensor->is_cpu && metric.value > hottest.value)
            hottest.value = metric.value;
    }
    if (isfinite(hottest.value))
        vagus_report(host, &hottest);
    return VAGUS_PLUGIN_DONE;
}

static int start(struct vagus_plugin_host *host)
{
    host->state = calloc(1, sizeof(struct state));
    return host->state ? VAGUS_PLUGIN_DONE : host->fail(host, "out of memory");
}

static void stop(struct vagus_plugin_host *host)
{
    struct state *state = host->state;

    sensors_release(&state->sensors);
    free(state);
}

VAGUS_PLUGIN(.collect = collect, .start = start, .stop = stop);
