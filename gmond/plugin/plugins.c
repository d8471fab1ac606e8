#include "plugin/plugins.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <utlist.h>

#include "base/log.h"
#include "base/loop.h"
#include "plugin/finder.h"
#include "plugin/launch.h"
#include "plugin/module.h"
#include "plugin/plugin.h"

struct member {
    struct plugin *plugin;
    ino_t inode;
    struct timespec changed;
    bool found; /* by this scan */
    struct member *next;
    char name[];
};

struct plugins {
    struct plugin_context context;
    bool modules_only;
    struct event *start, *scan;
    struct member *members;
    size_t member_count;
    struct complaint trouble;

    size_t unsettled;
    size_t module_count;
    struct module *modules[];
};

static struct member *find_member(struct plugins *plugins, const char *name)
{
    struct member *member = plugins->members;

    while (member && strcmp(member->name, name) != 0)
        member = member->next;
    if (member)
        return member;
    if (plugins->member_count == CONFIG_MOST_PLUGINS) {
        log_complain(&plugins->trouble, "plugin %s is left out: there are over %d", name,
                     CONFIG_MOST_PLUGINS);
        return NULL;
    }
    if (!(member = calloc(1, sizeof *member + strlen(name) + 1)))
        return NULL;
    memcpy(member->name, name, strlen(name));
    LL_PREPEND(plugins->members, member);
    plugins->member_count++;
    return member;
}

/* Text is read anew at each run, so it matters only that it has appeared. */
static bool needs_restart(const struct member *member, const char *path, const struct stat *file)
{
    bool changed = member->inode != file->st_ino ||
                   member->changed.tv_sec != file->st_ctim.tv_sec ||
                   member->changed.tv_nsec != file->st_ctim.tv_nsec;

    return changed && (member->inode == 0 || !launch_reads_text(path));
}

static void keep_running(void *context, const struct extension *settings, const char *path)
{
    struct plugins *plugins = context;
    struct member *member = find_member(plugins, settings->name);
    struct stat file = {0};
    struct error error;

    if (!member)
        return;
    member->found = true;
    stat(path, &file);
    if (member->plugin && !needs_restart(member, path, &file))
        return;
    member->inode = file.st_ino;
    member->changed = file.st_ctim;
    plugin_destroy(member->plugin);
    member->plugin = plugin_create(&plugins->context, settings, path, &error);
    if (!member->plugin)
        log_complain(&plugins->trouble, "plugin %s: %s", settings->name, error.text);
}

static void stop_those_not_found(struct plugins *plugins)
{
    for (struct member **link = &plugins->members, *member; (member = *link);) {
        if (member->found) {
            member->found = false;
            link = &member->next;
            continue;
        }
        *link = member->next;
        plugins->member_count--;
        plugin_destroy(member->plugin);
        free(member);
    }
}

static void on_scan(evutil_socket_t socket UNUSED, short what UNUSED, void *context)
{
    struct plugins *plugins = context;
    struct error error;

    if (find_plugins(plugins->context.config, keep_running, plugins, &error) < 0)
        log_complain(&plugins->trouble, "%s", error.text);
    stop_those_not_found(plugins);
}

static void on_module_settled(void *context)
{
    struct plugins *plugins = context;

    if (--plugins->unsettled == 0)
        plugins->context.settled(plugins->context.owner);
}

static void add_module(void *context, const struct extension *settings, const char *path)
{
    struct plugins *plugins = context;
    struct error error;
    struct module *module =
        module_create(&plugins->context, settings, path, on_module_settled, plugins, &error);

    if (!module) {
        log_warning("module %s: %s", settings->name, error.text);
        return;
    }
    plugins->modules[plugins->module_count++] = module;
    plugins->unsettled++;
}

static void on_start(evutil_socket_t socket, short what, void *context)
{
    struct plugins *plugins = context;

    plugins->unsettled = 1;
    find_modules(plugins->context.config, add_module, plugins);
    if (!plugins->modules_only) {
        on_scan(socket, what, plugins);
        loop_after(plugins->scan, plugins->context.config->plugin_scan_every);
    }
    on_module_settled(plugins);
}

struct plugins *plugins_create(const struct plugin_context *context, bool modules_only)
{
    struct plugins *plugins =
        calloc(1, sizeof *plugins + context->config->modules.count * sizeof(void *));

    if (!plugins)
        return NULL;
    plugins->context = *context;
    plugins->modules_only = modules_only;
    plugins->start = evtimer_new(context->base, on_start, plugins);
    plugins->scan = event_new(context->base, -1, EV_PERSIST, on_scan, plugins);
    if (!plugins->start || !plugins->scan) {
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
    stop_those_not_found(plugins);
    for (size_t i = 0; i < plugins->module_count; i++)
        module_destroy(plugins->modules[i]);
    loop_free_event(plugins->start);
    loop_free_event(plugins->scan);
    free(plugins);
}

void plugins_visit_modules(const struct plugins *plugins,
                           void (*visit)(void *context, const struct source *source), void *context)
{
    for (size_t i = 0; i < plugins->module_count; i++)
        visit(context, module_source(plugins->modules[i]));
}
