#include "plugin/plugin.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/loop.h"
#include "plugin/child.h"
#include "plugin/health.h"
#include "plugin/protocol.h"

enum { UNCHANGED_EVERY_SECONDS = 60, SILENCES_TO_EXPIRY = 5, KEY_SIZE = 2 * MODEL_NAME_SIZE };

struct output {
    struct publication *publication;
    double sent;
    bool in_this_round;
    UT_hash_handle hh;
    char key[];
};

struct plugin {
    const struct plugin_context *context;
    double interval;
    struct plugin_rules rules;
    struct child *child;
    struct health *health;
    struct event *timer;
    double began;
    struct output *outputs;
    char name[];
};

void plugin_complete(struct metric_description *description, const char *name, double interval)
{
    if (!description->groups)
        description->groups = name;
    if (!description->tmax)
        description->tmax = ceil(fmax(interval, UNCHANGED_EVERY_SECONDS));
    if (!description->dmax)
        description->dmax = fmin((double)SILENCES_TO_EXPIRY * description->tmax, UINT32_MAX);
}

static struct output *find_output(struct plugin *plugin, const struct metric_description *about,
                                  struct error *error)
{
    struct output *output;
    char key[KEY_SIZE];

    snprintf(key, sizeof key, "%s:%s", about->name, about->spoof ? about->spoof : "");
    HASH_FIND_STR(plugin->outputs, key, output);
    if (output)
        return output;
    if (HASH_COUNT(plugin->outputs) == PLUGIN_MOST_METRICS) {
        error_set(error, ENOSPC, "it has more than %d metrics", PLUGIN_MOST_METRICS);
        return NULL;
    }
    if ((output = calloc(1, sizeof *output + strlen(key) + 1))) {
        memcpy(output->key, key, strlen(key));
        HASH_ADD_STR(plugin->outputs, key, output);
        if (!HASH_ADD_FAILED(output))
            return output;
    }
    free(output);
    error_no_memory(error);
    return NULL;
}

static int publish(struct plugin *plugin, struct sample *sample, struct error *error)
{
    const struct plugin_context *context = plugin->context;
    struct metric_description *description = &sample->description;

    if (!description->spoof && context->is_built_in(context->owner, description->name))
        return error_set(error, EEXIST, "gmond measures %s itself; use another name",
                         description->name);
    plugin_complete(description, plugin->name, plugin->interval);

    struct output *output = find_output(plugin, description, error);
    if (!output)
        return -1;
    if (output->in_this_round)
        return error_set(error, EEXIST, "it printed %s twice", description->name);
    if (!output->publication ||
        !metric_description_equal(publication_description(output->publication), description)) {
        publication_destroy(output->publication);
        if (!(output->publication = publication_create(context->announcer, description)))
            return error_no_memory(error);
    }
    output->in_this_round = true;

    bool late_by_next_round = plugin->began + plugin->interval - output->sent >
                              fmin(description->tmax, description->dmax / 2.0);
    if (publication_set(output->publication, &sample->reading) > 0 || late_by_next_round ||
        metric_is_counter(description)) {
        output->sent = plugin->began;
        publication_send(output->publication);
    }
    return 0;
}

static void withdraw_absent(struct plugin *plugin)
{
    for (struct output *output = plugin->outputs, *next; output; output = next) {
        next = output->hh.next;
        if (output->in_this_round) {
            output->in_this_round = false;
            continue;
        }
        HASH_DELETE(hh, plugin->outputs, output); // NOLINT(clang-analyzer-unix.Malloc)
        publication_destroy(output->publication);
        free(output);
    }
}

static void take_output(struct plugin *plugin, char *output)
{
    struct lines lines = {.rest = output, .rules = &plugin->rules};
    struct sample sample;
    struct error first_fault;
    unsigned good = 0, bad = 0;

    for (int found; (found = lines_next(&lines, &sample, bad ? NULL : &first_fault));) {
        if (found > 0 && publish(plugin, &sample, bad ? NULL : &first_fault) == 0)
            good++;
        else
            bad++;
    }
    health_note(plugin->health, bad ? first_fault.text : NULL, bad && !good);
}

static void on_round(void *context, const struct round *round)
{
    struct plugin *plugin = context;

    if (round->outcome == ROUND_DONE)
        take_output(plugin, round->output);
    else if (round->outcome == ROUND_FAILED)
        health_note(plugin->health, round->cause, true);
    withdraw_absent(plugin);

    double pause = health_pause(plugin->health, plugin->interval);
    if (round->outcome == ROUND_NOTHING)
        pause = fmax(pause, HEALTH_LONGEST_PAUSE_SECONDS);
    if (round->outcome == ROUND_DONE)
        pause -= clock_monotonic() - plugin->began;
    loop_after(plugin->timer, pause);
}

static void on_due(evutil_socket_t socket UNUSED, short what UNUSED, void *context)
{
    struct plugin *plugin = context;

    plugin->began = clock_monotonic();
    child_ask(plugin->child, REQUEST_COLLECT "\n");
}

struct plugin *plugin_create(const struct plugin_context *context, const struct extension *settings,
                             const char *path, bool is_text, struct error *error)
{
    struct launch *launch = launch_plugin(context->config, settings, path, is_text, error);
    struct plugin *plugin = launch ? calloc(1, sizeof *plugin + strlen(settings->name) + 1) : NULL;

    if (!launch)
        return NULL;
    if (plugin) {
        memcpy(plugin->name, settings->name, strlen(settings->name));
        plugin->context = context;
        plugin->interval = settings->collect_every;
        plugin->rules = settings->rules;
        plugin->child = child_create(context->base, launch, on_round, plugin);
        plugin->health = health_create(context, settings->name);
        plugin->timer = evtimer_new(context->base, on_due, plugin);
    } else {
        launch_destroy(launch);
    }
    if (!plugin || !plugin->child || !plugin->health || !plugin->timer) {
        plugin_destroy(plugin);
        error_no_memory(error);
        return NULL;
    }
    loop_after(plugin->timer, 0);
    return plugin;
}

void plugin_destroy(struct plugin *plugin)
{
    if (!plugin)
        return;
    child_destroy(plugin->child);
    withdraw_absent(plugin);
    health_destroy(plugin->health);
    loop_free_event(plugin->timer);
    free(plugin);
}
