/* Metrics for each device of a kind: each disk, each GPU. A kind is a table of figures and a
 * function that lists its devices. The rest is here, the same for all: choosing, naming and
 * labelling them, making rates of their counters, and following them as they come and go. */
#pragma once

#include "collect/collect.h"
#include "collect/kernel_file.h"

enum { DEVICE_MOST_FIGURES = 16, DEVICE_MOST_LABELS = 2 };

struct figure { // NOLINT(clang-analyzer-optin.performance.Padding): as tables read
    const char *family, *units, *title, *summary;
    enum figure_form {
        FIGURE_WHOLE, /* a level without a fraction, such as bytes */
        FIGURE_LEVEL,
        FIGURE_RATE,    /* what is read is a counter */
        FIGURE_RARE,    /* likewise, and it is sent with more digits */
        FIGURE_SILENCE, /* 1 while the device does not answer; otherwise what is read */
    } form;
    double scale; /* of what is read; 0 counts as 1 */

    /* Where it is, for device_take_columns or for figures_read_files. */
    unsigned column;
    const char *file;
};

struct device;
struct devices;

/* Values go by the index of their figure, and start as NaN, for "it does not tell". */
typedef void device_reader(const void *subject, double *values);

struct device_kind {
    const char *module, *group;
    const char *labels[DEVICE_MOST_LABELS];
    const struct figure *figures;
    size_t figure_count;

    /* Calls devices_see for each, and then one of the functions that give it values. */
    void (*list)(struct devices *devices);

    /* Whether it has metrics unless the settings say otherwise. It is asked once for each device,
     * with the `hint` of devices_see. NULL stands for all. */
    bool (*is_usual)(const struct devices *devices, const char *name, const void *hint);

    bool is_probed; /* it uses device_probe */

    /* Ganglia's per-core metrics: no '_' before the number, no limit on their count, and the value
     * after the last figure's is the time that their counters are shares of. */
    bool is_cores;

    size_t state_size; /* zeroed bytes for its own use */
    void (*release)(void *state);
};

#define FIGURES(table) .figures = (table), .figure_count = sizeof(table) / sizeof *(table)

/* The last entry is NULL. */
extern const struct device_kind *const DEVICE_KINDS[];
extern const struct device_kind BLOCK_DEVICES, FILE_SYSTEMS, INTERFACES, INFINIBAND_PORTS,
    NFS_MOUNTS, LUSTRE_MOUNTS, RAPL_PACKAGES, MEMORY_CONTROLLERS, GPUS, CORES;

struct devices {
    struct source source;
    const struct device_kind *kind;
    struct collect_settings settings;
    const struct roots *roots;
    struct kernel_file file; /* for the kind to set and read; it is closed here */
    void *state;

    /* Not for the kinds. */
    const char *include, *exclude;
    struct device *all;
    size_t chosen, unanswered;
    double now;
    struct complaint crowded, hung;
};

struct source *devices_create(const struct device_kind *kind,
                              const struct collect_settings *settings);

/* Visits the metrics of the devices that it has found. */
void devices_visit(const struct source *source,
                   void (*visit)(void *context, const struct metric_description *description),
                   void *context);

/* ---- For the kinds ---- */

/* Returns NULL for one that is left out, or that this listing has had already. Where a kind has two
 * labels, `name` has a colon between their values. */
struct device *devices_see(struct devices *devices, const char *name, const void *hint);

void device_take(struct devices *devices, struct device *device, const double *values);

/* From a line of counts, of which the first is column 0. */
void device_take_columns(struct devices *devices, struct device *device, const char *line);

/* For a reader that may hang. It gets a copy of `subject`, on a thread. `key` is the prober's. */
void device_probe(struct devices *devices, struct device *device, const char *key,
                  device_reader *read, const void *subject, size_t size);

/* Reads the `file` of each figure that has one, below `folder`. */
void figures_read_files(const struct device_kind *kind, const char *folder, double *values);

/* Visits each name in a folder that starts with `prefix`, with the whole path, which ends in it. */
typedef void folder_visitor(struct devices *devices, const char *path, const char *name);
void devices_walk(struct devices *devices, const char *prefix, folder_visitor *visit,
                  const char *folder_format, ...) PRINTF_LIKE(4);
