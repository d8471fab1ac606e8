/* Plugins for gmond, in C or C++. This header is all that one needs:
 *
 *     cc -shared -fPIC -o example.so example.c
 *
 * A plugin runs in a process of its own, which gmond ends if it misses its deadline and starts
 * again after any failure. What it prints does not reach the metrics.
 *
 * The structs only ever grow at their ends, so a built plugin works with every later release. */
#ifndef VAGUS_PLUGIN_H
#define VAGUS_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define VAGUS_PLUGIN_VERSION 1

struct vagus_label {
    const char *key; /* letters, digits and _ */
    const char *value;
};

/* Only the name is required. gmond copies the strings. */
struct vagus_metric {
    const char *name;
    double value;     /* NaN leaves the metric out this time */
    const char *text; /* in place of a value */
    const char *units;
    const char *title;
    const char *description;
    const char *group; /* the plugin's name unless set */
    bool counter;      /* a total that only grows, to be charted as its rate */

    /* Labels join the name, which is then the family's: "heat" and gpu=0 make heat_gpu_0. Set
     * `family` to choose the whole name yourself. */
    const struct vagus_label *labels;
    size_t label_count;
    const char *family;
};

struct vagus_plugin_host {
    unsigned version;
    void *state; /* the plugin's own */

    void (*report)(struct vagus_plugin_host *host, const struct vagus_metric *metric, size_t size);

    /* A `param` of the plugin's section in gmond.conf, or `fallback`. "proc_root" and "sys_root"
     * are always set. */
    const char *(*parameter)(struct vagus_plugin_host *host, const char *name,
                             const char *fallback);

    /* Notes why, for the log, and returns VAGUS_PLUGIN_FAILED. */
    int (*fail)(struct vagus_plugin_host *host, const char *format, ...)
        __attribute__((format(printf, 2, 3)));
};

enum {
    VAGUS_PLUGIN_FAILED = -1,
    VAGUS_PLUGIN_DONE = 0,
    VAGUS_PLUGIN_NOTHING = 1, /* this machine has nothing to measure, which is no fault */
};

struct vagus_plugin {
    unsigned version;
    int (*collect)(struct vagus_plugin_host *host); /* at each interval */
    int (*start)(struct vagus_plugin_host *host);   /* once before that; may be NULL */
    void (*stop)(struct vagus_plugin_host *host);   /* after a start that succeeded; may be NULL */
};

static inline void vagus_report(struct vagus_plugin_host *host, const struct vagus_metric *metric)
{
    host->report(host, metric, sizeof *metric);
}

/* The one symbol that a plugin exports. */
extern __attribute__((visibility("default"))) const struct vagus_plugin vagus_plugin;

/* Defines it: VAGUS_PLUGIN(.collect = collect); */
#define VAGUS_PLUGIN(...) \
    const struct vagus_plugin vagus_plugin = {.version = VAGUS_PLUGIN_VERSION, __VA_ARGS__}

#ifdef __cplusplus
}
#endif

#endif
