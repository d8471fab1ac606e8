/* vagus-plugin-host PATH: keeps one plugin of <vagus/plugin.h> loaded for gmond. */
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <vagus/plugin.h>

#include "host/reply.h"

struct host {
    struct vagus_plugin_host public;
    struct error cause;
};

static void report(struct vagus_plugin_host *host UNUSED, const struct vagus_metric *given,
                   size_t size)
{
    struct vagus_metric metric = {0};

    memcpy(&metric, given, size < sizeof metric ? size : sizeof metric);
    reply_name(metric.name);
    for (size_t i = 0; i < metric.label_count; i++)
        reply_label(metric.labels[i].key, metric.labels[i].value, i == 0);
    if (metric.label_count > 0)
        reply_end_labels();
    if (metric.text)
        reply_text(metric.text);
    else
        reply_number(metric.value);
    reply_option("", "units", metric.units);
    reply_option("", "title", metric.title);
    reply_option("", "desc", metric.description);
    reply_option("", "group", metric.group);
    reply_option("", "family", metric.family);
    reply_option("", "slope", metric.counter ? "positive" : NULL);
    reply_end_line();
}

static const char *parameter(struct vagus_plugin_host *host UNUSED, const char *name,
                             const char *fallback)
{
    char variable[512];

    snprintf(variable, sizeof variable, PARAMETER_PREFIX "%s", name);

    const char *value = getenv(variable);
    return value ? value : fallback;
}

PRINTF_LIKE(2) static int fail(struct vagus_plugin_host *public, const char *format, ...)
{
    struct error *cause = &((struct host *)public)->cause;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cause->text, sizeof cause->text, format, arguments);
    va_end(arguments);
    return VAGUS_PLUGIN_FAILED;
}

static const struct vagus_plugin *load(struct vagus_plugin_host *host, const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    const struct vagus_plugin *plugin = library ? dlsym(library, "vagus_plugin") : NULL;
    const char *cause = library ? "it has no VAGUS_PLUGIN(...)" : dlerror();

    if (!plugin)
        fail(host, "%s%s", cause,
             library || strstr(cause, "undefined symbol")
                 ? "; a module of Ganglia's needs a module section, or --module"
                 : "");
    else if (plugin->version > VAGUS_PLUGIN_VERSION)
        fail(host, "it was built for a later Vagus, with plugin version %u", plugin->version);
    else if (!plugin->collect)
        fail(host, "its VAGUS_PLUGIN(...) has no .collect");
    else
        return plugin;
    return NULL;
}

int main(int argc, char **argv)
{
    struct host host = {{VAGUS_PLUGIN_VERSION, NULL, report, parameter, fail},
                        {"it failed, and did not say why"}};

    if (argc < 2 || reply_open() != 0)
        return EXIT_FAILURE;

    const struct vagus_plugin *plugin = load(&host.public, argv[1]);
    int status = plugin ? VAGUS_PLUGIN_DONE : VAGUS_PLUGIN_FAILED;
    if (plugin && plugin->start)
        status = plugin->start(&host.public);

    bool started = plugin && status == VAGUS_PLUGIN_DONE;
    while (started && reply_await_request() &&
           (status = plugin->collect(&host.public)) == VAGUS_PLUGIN_DONE)
        reply_line(REPLY_DONE, "");

    /* gmond ends this process as soon as it has the verdict. */
    if (started && plugin->stop)
        plugin->stop(&host.public);
    if (status == VAGUS_PLUGIN_NOTHING)
        reply_line(REPLY_NOTHING, "");
    else if (status != VAGUS_PLUGIN_DONE)
        reply_line(REPLY_FAILED, host.cause.text);
    return EXIT_SUCCESS;
}
