/* The plugin for temperatures, fans and power. */
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>

#include <stdio.h>
#include <vagus/plugin.h>

#include "sensors/discover.h"
#include "sensors/reader.h"

enum { ROUNDS_BETWEEN_DISCOVERIES = 30 };

/* Inputs with nothing connected read as the ends of their chip's range. */
static const struct scale {
    const char *family, *units;
    double divisor, lowest, highest;
} SCALES[SENSOR_KINDS] = {
    [SENSOR_TEMPERATURE] = {"sensor_temp", "C", 1e3, -126, 126.9},
    [SENSOR_FAN] = {"sensor_fan", "RPM", 1, 0, 65534},
    [SENSOR_POWER] = {"sensor_power", "W", 1e6, 0, 1e6},
};

struct state {
    struct sensors sensors;
    struct reader *reader;
    unsigned rounds;
};

/* Those that are to be ignored get no probe. */
static int discover(struct vagus_plugin_host *host, struct state *state)
{
    const char *ignored = host->parameter(host, "ignore", "");

    if (sensors_discover(&state->sensors, host->parameter(host, "sys_root", "/sys")) < 0)
        return -1;
    for (size_t i = 0; i < state->sensors.count; i++) {
        struct sensor *sensor = &state->sensors.items[i];

        if (fnmatch(ignored, sensor->name, FNM_EXTMATCH) != 0 &&
            !(sensor->probe = reader_probe(state->reader, sensor->input, sensor->fault)))
            return -1;
    }
    return 0;
}

static double take_value(struct reader *reader, const struct sensor *sensor)
{
    const struct scale *scale = &SCALES[sensor->kind];
    char text[READING_SIZE], *end;

    if (!reader_take(reader, sensor->probe, text)) {
        fprintf(stderr, "%s does not answer\n", sensor->input);
        return NAN;
    }

    double value = strtoll(text, &end, 10) / scale->divisor;
    return end > text && value >= scale->lowest && value <= scale->highest ? value : NAN;
}

static void report(struct vagus_plugin_host *host, const struct sensor *sensor, double value)
{
    const struct vagus_label labels[] = {
        {"chip", sensor->chip}, {"address", sensor->address}, {"sensor", sensor->label}};

    vagus_report(host, &(struct vagus_metric){.name = sensor->name,
                                              .value = value,
                                              .units = SCALES[sensor->kind].units,
                                              .title = sensor->title,
                                              .labels = labels,
                                              .label_count = sizeof labels / sizeof *labels,
                                              .family = SCALES[sensor->kind].family});
}

static int collect(struct vagus_plugin_host *host)
{
    struct state *state = host->state;
    struct vagus_metric hottest = {
        .name = "cpu_temp", .value = -INFINITY, .units = "C", .title = "Hottest CPU Temperature"};

    if (state->rounds++ % ROUNDS_BETWEEN_DISCOVERIES == 0 && discover(host, state) < 0)
        return host->fail(host, "out of memory");
    if (state->sensors.count == 0)
        return VAGUS_PLUGIN_NOTHING;

    for (size_t i = 0; i < state->sensors.count; i++) {
        if (state->sensors.items[i].probe)
            reader_ask(state->reader, state->sensors.items[i].probe);
    }
    reader_run(state->reader);
    for (size_t i = 0; i < state->sensors.count; i++) {
        const struct sensor *sensor = &state->sensors.items[i];
        double value = sensor->probe ? take_value(state->reader, sensor) : NAN;

        if (isnan(value))
            continue;
        report(host, sensor, value);
        if (sensor->is_cpu && value > hottest.value)
            hottest.value = value;
    }
    if (isfinite(hottest.value))
        vagus_report(host, &hottest);
    return VAGUS_PLUGIN_DONE;
}

static int start(struct vagus_plugin_host *host)
{
    struct state *state = host->state = calloc(1, sizeof *state);

    if (state && (state->reader = reader_create()))
        return VAGUS_PLUGIN_DONE;
    free(state);
    return host->fail(host, "out of memory");
}

static void stop(struct vagus_plugin_host *host)
{
    struct state *state = host->state;

    reader_destroy(state->reader);
    sensors_release(&state->sensors);
    free(state);
}

VAGUS_PLUGIN(.collect = collect, .start = start, .stop = stop);
