#include "plugin/module.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/loop.h"
#include "plugin/child.h"
#include "plugin/health.h"
#include "plugin/lines.h"
#include "plugin/protocol.h"

static const double FIRST_PAUSE_SECONDS = 1;

/* What goes with a metric of the source. */
struct slot {
    unsigned position; /* among all that the host has described */
    bool asked;
    char *text;
};

struct module {
    struct source source;
    const struct plugin_context *context;
    struct child *child;
    struct health *health;
    struct event *restart;
    module_settled *settled;
    void *listener;

    enum { STOPPED, DESCRIBING, IDLE, COLLECTING } state;
    bool has_failed;
    struct slot *slots;
    unsigned positions;
};

static void forget_metrics(struct module *module)
{
    struct source *source = &module->source;

    schedule_remove_source(module->context->schedule, source);
    for (size_t i = 0; i < source->count; i++) {
        free((void *)source->metrics[i].description);
        free(module->slots[i].text);
    }
    free(source->metrics);
    free(module->slots);
    source->metrics = NULL;
    module->slots = NULL;
    source->count = module->positions = 0;
}

static void fail(struct module *module, const char *cause)
{
    forget_metrics(module);
    module->state = STOPPED;
    module->has_failed = true;
    health_note(module->health, cause, true);
    loop_after(module->restart, health_pause(module->health, FIRST_PAUSE_SECONDS));
}

static int add_metric(struct module *module, const struct metric_description *description)
{
    const struct plugin_context *context = module->context;
    struct source *source = &module->source;

    if (!description->spoof && context->is_built_in(context->owner, description->name)) {
        if (!module->has_failed)
            log_warning("module %s: gmond measures %s itself, and keeps to that", source->module,
                        description->name);
        return 0;
    }
    if (!(source->metrics[source->count].description = metric_description_copy(description)))
        return -1;
    module->slots[source->count++].position = module->positions;
    return 0;
}

static int take_descriptions(struct module *module, char *output, struct error *error)
{
    struct lines lines = {.rest = output, .verbatim = true};
    struct sample sample;
    size_t count = 0;

    for (const char *next = output; (next = strchr(next, '\n')); next++)
        count++;
    if (count > PLUGIN_MOST_METRICS)
        return error_set(error, ENOSPC, "it has more than %d metrics", PLUGIN_MOST_METRICS);
    module->source.metrics = calloc(count + 1, sizeof(struct metric));
    module->slots = calloc(count + 1, sizeof(struct slot));
    if (!module->source.metrics || !module->slots)
        return error_no_memory(error);

    for (int found; (found = lines_next(&lines, &sample, error)); module->positions++) {
        if (found < 0 && !module->has_failed)
            log_warning("module %s: a metric is left out: %s", module->source.module, error->text);
        if (found > 0 && add_metric(module, &sample.description) < 0)
            return error_no_memory(error);
    }
    if (schedule_add_source(module->context->schedule, &module->source) < 0)
        return error_no_memory(error);

    /* A module that starts well but dies at each collection must not look healthy in between. */
    if (!module->has_failed)
        health_note(module->health, NULL, false);
    return 0;
}

/* The host answers with one line for each metric that it was asked for. */
static void take_values(struct module *module, char *output)
{
    struct lines lines = {.rest = output, .verbatim = true};
    struct sample sample;
    struct error first_fault = {"it left a metric out"};
    bool faulty = false;

    for (size_t i = 0; i < module->source.count; i++) {
        struct metric *metric = &module->source.metrics[i];
        struct slot *slot = &module->slots[i];

        if (!slot->asked)
            continue;
        slot->asked = metric->wanted = false;
        metric->reading.kind = READING_NONE;
        if (lines_next(&lines, &sample, faulty ? NULL : &first_fault) <= 0) {
            faulty = true;
        } else if (sample.reading.kind == READING_TEXT) {
            free(slot->text);
            metric_set_text(metric, slot->text = strdup(sample.reading.text));
        } else {
            metric->reading = sample.reading;
        }
    }
    health_note(module->health, faulty ? first_fault.text : NULL, false);
    source_refreshed(&module->source);
}

static void refresh(struct source *source, double now UNUSED)
{
    struct module *module = (struct module *)source;
    char request[sizeof REQUEST_COLLECT + PLUGIN_MOST_METRICS + 2];

    if (module->state != IDLE)
        return;

    char *marks = stpcpy(request, REQUEST_COLLECT);
    memset(marks, '0', module->positions);
    memcpy(marks + module->positions, "\n", sizeof "\n");
    for (size_t i = 0; i < source->count; i++) {
        module->slots[i].asked = source->metrics[i].wanted;
        if (module->slots[i].asked) {
            marks[module->slots[i].position] = '1';
            module->state = COLLECTING;
        }
    }
    if (module->state == COLLECTING)
        child_ask(module->child, request);
}

static void on_round(void *context, const struct round *round)
{
    struct module *module = context;
    module_settled *settled = module->settled;
    bool described = module->state != DESCRIBING;
    struct error error;

    module->state = IDLE;
    if (round->outcome != ROUND_DONE)
        fail(module, round->cause ? round->cause : "it has nothing to measure");
    else if (described)
        take_values(module, round->output);
    else if (take_descriptions(module, round->output, &error) < 0)
        fail(module, error.text);
    refresh(&module->source, 0);

    module->settled = NULL;
    if (settled)
        settled(module->listener);
}

static void on_start(evutil_socket_t socket UNUSED, short what UNUSED, void *context)
{
    struct module *module = context;

    module->state = DESCRIBING;
    child_ask(module->child, REQUEST_DESCRIBE "\n");
}

struct module *module_create(const struct plugin_context *context, const struct extension *settings,
                             const char *path, module_settled *settled, void *listener,
                             struct error *error)
{
    struct launch *launch = launch_module(context->config, settings, path, error);
    struct module *module = launch ? malloc(sizeof *module) : NULL;

    if (!launch)
        return NULL;
    if (module)
        *module = (struct module){
            .source = {.module = settings->name, .refresh = refresh, .slow = true},
            .context = context,
            .child = child_create(context->base, launch, on_round, module),
            .health = health_create(context, settings->name),
            .restart = evtimer_new(context->base, on_start, module),
            .settled = settled,
            .listener = listener,
        };
    else
        launch_destroy(launch);
    if (!module || !module->child || !module->health || !module->restart) {
        module_destroy(module);
        error_no_memory(error);
        return NULL;
    }
    loop_after(module->restart, 0);
    return module;
}

void module_destroy(struct module *module)
{
    if (!module)
        return;
    child_destroy(module->child);
    forget_metrics(module);
    health_destroy(module->health);
    loop_free_event(module->restart);
    free(module);
}

const struct source *module_source(const struct module *module)
{
    return &module->source;
}
