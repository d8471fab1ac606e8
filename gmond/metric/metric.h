/* A metric of this node, and the source that reads it. */
#pragma once

#include <stdbool.h>

#include "ganglia/datagram/metadata.h"

struct metric_description { // NOLINT(clang-analyzer-optin.performance.Padding): as tables read
    const char *name;
    enum metric_type type;
    const char *format;
    const char *units;
    enum metric_slope slope;
    uint32_t tmax;
    const char *groups; /* with commas between them */
    const char *title;
    const char *summary;
    uint32_t dmax;
    const char *spoof; /* "address:name" of the host that it is about, or NULL for this one */
    size_t extra_count;
    const struct extra *extras;
    bool is_of_device; /* then it is not sent while a module or a plugin has one of its name */
};

struct reading {
    enum { READING_NONE, READING_NUMBER, READING_TEXT, READING_RATIO } kind;
    double number;
    /* A ratio is two running totals, `number` and `per`. Its value is the growth of one over that
     * of the other, so each group that takes it gets the mean over its own interval. */
    double per;
    const char *text; /* the source's, until its next refresh */
};

struct metric {
    const struct metric_description *description;
    struct reading reading;
    bool wanted; /* by the next refresh. A slow source clears it once it has read it */
};

/* Each source embeds this as its first member. */
struct source {
    const char *module; /* its name in a `module` section */
    struct metric *metrics;
    size_t count;

    /* `now` is clock_monotonic. */
    void (*refresh)(struct source *source, double now);
    void (*destroy)(struct source *source);

    /* A slow source only starts its reading in `refresh`. It calls source_refreshed later, or
     * never. */
    bool slow;

    /* Its `metrics` are families, and have no readings. Their members come and go in `refresh`. */
    bool has_families;
    bool is_requested; /* by a `module` section, so it reads though no group names a family */

    struct source_listener {
        void (*refreshed)(void *context, struct source *source);
        void (*added)(void *context, struct source *source, struct metric *member,
                      const struct metric_description *description);
        void (*removed)(void *context, struct metric *member);
        void *context;
        struct source *next_asked; /* these two are the listener's own notes */
        bool asked;
    } listener;
};

/* Allocates `size` zeroed bytes that begin with a source, and its metrics. free() frees both. */
void *source_allocate(size_t size, const char *module,
                      const struct metric_description *descriptions, size_t count);
bool source_has_metric(const struct source *source, const char *name);
void source_refreshed(struct source *source);

/* A member's own `description` is that of its family. */
void source_add_member(struct source *source, struct metric *member,
                       const struct metric_description *description);
void source_remove_member(struct source *source, struct metric *member);

void source_forget_readings(struct source *source);

/* A number that is not finite, and a NULL text, leave the metric without a reading. */
void metric_set_number(struct metric *metric, double number);
void metric_set_text(struct metric *metric, const char *text);
void metric_set_ratio(struct metric *metric, double total, double per);

/* One allocation, with all the strings. */
struct metric_description *metric_description_copy(const struct metric_description *description);
bool metric_description_equal(const struct metric_description *left,
                              const struct metric_description *right);

/* Whether it is stored as the rate at which it grows. */
bool metric_is_counter(const struct metric_description *description);
