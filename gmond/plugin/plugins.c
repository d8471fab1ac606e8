#include "plugin/plugins.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/loop.h"
#include "plugin/finder.h"
#include "plugin/module.h"
#include "plugin/scanner.h"

struct plugins {
    struct plugin_context context;
    struct event *start;
    struct prober *prober; /* not the devices', which a mount with many plugins would hold up */
    struct scanner *scanner;

    size_t unsettled;
    size_t module_count;
    struct module *modules[];
};

struct module_search {
    struct probe probe;
    const struct extension *settings;
    char guess[PATH_MAX], found[PATH_MAX];
};

static void on_module_settled(void *context)
{
    struct plugins *plugins = context;

    if (--plugins->unsettled == 0)
        plugins->context.settled(plugins->context.owner);
}

static void search_for_module(struct probe *probe)
{
    finder_locate_module(((struct module_search *)probe)->found);
}

static void on_module_found(struct probe *probe, bool answered)
{
    const struct module_search *search = (struct module_search *)probe;
    struct plugins *plugins = probe->context;
    struct error error;
    struct module *module =
        module_create(&plugins->context, search->settings, answered ? search->found : search->guess,
                      on_module_settled, plugins, &error);

    if (module) {
        plugins->modules[plugins->module_count++] = module;
        return;
    }
    log_warning("module %s: %s", search->settings->name, error.text);
    on_module_settled(plugins);
}

static void add_module(void *context, const struct extension *settings, const char *path)
{
    struct plugins *plugins = context;
    struct module_search *search = malloc(sizeof *search);

    if (!search) {
        log_warning("module %s: out of memory", settings->name);
        return;
    }
    search->probe = (struct probe){search_for_module, on_module_found, plugins};
    search->settings = settings;
    snprintf(search->probe.key, PROBE_KEY_SIZE, "module %s", settings->name);
    snprintf(search->guess, PATH_MAX, "%s", path);
    snprintf(search->found, PATH_MAX, "%s", path);
    prober_submit(plugins->prober, &search->probe);
    plugins->unsettled++;
}

static void on_start(evutil_socket_t socket UNUSED, short what UNUSED, void *context)
{
    struct plugins *plugins = context;

    plugins->unsettled = 1;
    find_modules(plugins->context.config, add_module, plugins);
    on_module_settled(plugins);
}

struct plugins *plugins_create(const struct plugin_context *context, bool modules_only)
{
    struct plugins *plugins =
        calloc(1, sizeof *plugins + context->config->modules.count * sizeof(void *));

    if (!plugins)
        return NULL;
    plugins->context = *context;
    plugins->start = evtimer_new(context->base, on_start, plugins);
    plugins->prober = prober_create(context->base);
    if (!plugins->start || !plugins->prober ||
        (!modules_only &&
         !(plugins->scanner = scanner_create(&plugins->context, plugins->prober)))) {
        plugins_destroy(plugins);
        return NULL;
    }
    loop_after(plugins->start, 0);
    return plugins;
}

void plugins_destroy(struct plugins *plugins)
{
    if (!plugins)
        return;
    prober_destroy(plugins->prober);
    scanner_destroy(plugins->scanner);
    for (size_t i = 0; i < plugins->module_count; i++)
        module_destroy(plugins->modules[i]);
    loop_free_event(plugins->start);
    free(plugins);
}

void plugins_visit_modules(const struct plugins *plugins,
                           void (*visit)(void *context, const struct source *source), void *context)
{
    for (size_t i = 0; i < plugins->module_count; i++)
        visit(context, module_source(plugins->modules[i]));
}
