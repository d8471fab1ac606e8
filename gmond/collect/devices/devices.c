#include "collect/devices/devices.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <math.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "collect/devices/names.h"

enum { MOST_DEVICES = 256, MOST_VALUES = DEVICE_MOST_FIGURES + 1 };

/* Over less, a rate would be noise. */
static const double SHORTEST_SPAN_SECONDS = 0.05;

const struct device_kind *const DEVICE_KINDS[] = {&BLOCK_DEVICES,
                                                  &FILE_SYSTEMS,
                                                  &INTERFACES,
                                                  &INFINIBAND_PORTS,
                                                  &NFS_MOUNTS,
                                                  &LUSTRE_MOUNTS,
                                                  &RAPL_PACKAGES,
                                                  &MEMORY_CONTROLLERS,
                                                  &GPUS,
                                                  &CORES,
                                                  NULL};

/* One figure of one device. The reading of a rate is a ratio of sums that only grow. */
struct member {
    struct metric metric;
    double counter; /* as last read; or NaN */
};

struct device {
    const char *name;
    bool is_chosen, is_listed;
    double clock; /* when its counters were last read */
    UT_hash_handle hh;
    struct member members[]; /* if it is chosen */
};

struct question {
    struct probe probe;
    struct device *device;
    device_reader *read;
    double read_at;
    double values[MOST_VALUES];
    alignas(max_align_t) char subject[];
};

static void clear_values(double values[MOST_VALUES])
{
    for (int i = 0; i < MOST_VALUES; i++)
        values[i] = NAN;
}

/* ---- Coming and going ---- */

/* `patterns` has commas or spaces between them, and may be NULL. */
static bool is_among(const char *patterns, const char *name)
{
    char pattern[PATH_MAX];

    for (size_t length; patterns && *(patterns += strspn(patterns, ", \t\r\n"));
         patterns += length) {
        length = strcspn(patterns, ", \t\r\n");
        snprintf(pattern, sizeof pattern, "%.*s", (int)length, patterns);
        if (fnmatch(pattern, name, 0) == 0)
            return true;
    }
    return false;
}

static bool choose(struct devices *devices, const char *name, const void *hint)
{
    const struct device_kind *kind = devices->kind;

    if (is_among(devices->exclude, name) || !(is_among(devices->include, name) || !kind->is_usual ||
                                              kind->is_usual(devices, name, hint)))
        return false;
    if (devices->chosen < MOST_DEVICES || kind->is_cores)
        return true;
    log_complain(&devices->crowded, "%s leaves out %s, as it has %d others; exclude some",
                 kind->module, name, MOST_DEVICES);
    return false;
}

static struct device *add_device(struct devices *devices, const char *name, bool is_chosen)
{
    struct source *source = &devices->source;
    size_t count = is_chosen ? source->count : 0;
    struct device *device =
        calloc(1, sizeof *device + count * sizeof(struct member) + strlen(name) + 1);

    if (!device)
        return NULL;
    device->name = memcpy(device->members + count, name, strlen(name) + 1);
    device->is_chosen = is_chosen;
    HASH_ADD_KEYPTR(hh, devices->all, device->name, strlen(name), device);
    if (HASH_ADD_FAILED(device)) {
        free(device);
        return NULL;
    }
    devices->chosen += is_chosen;
    for (size_t i = 0; i < count; i++) {
        struct device_description description;
        struct member *member = &device->members[i];

        /* A core's first shares are those since boot, as in Ganglia. */
        *member = (struct member){.metric.description = source->metrics[i].description,
                                  .counter = devices->kind->is_cores ? 0 : NAN};
        device_describe(devices->kind, member->metric.description, name, &description);
        source_add_member(source, &member->metric, &description.flat);
    }
    return device;
}

static void remove_device(struct devices *devices, struct device *device)
{
    for (size_t i = 0; device->is_chosen && i < devices->source.count; i++)
        source_remove_member(&devices->source, &device->members[i].metric);
    devices->chosen -= device->is_chosen;
    HASH_DELETE(hh, devices->all, device); // NOLINT(clang-analyzer-unix.Malloc): it misreads uthash
    free(device);
}

struct device *devices_see(struct devices *devices, const char *name, const void *hint)
{
    struct device *device;

    HASH_FIND_STR(devices->all, name, device);
    if (!device && name[0])
        device = add_device(devices, name, choose(devices, name, hint));
    if (!device || device->is_listed)
        return NULL;
    device->is_listed = true;
    return device->is_chosen ? device : NULL;
}

/* ---- Values ---- */

/* A counter that has fallen has started again, and nothing is known of its growth. */
static void count(struct member *member, double counter, double span)
{
    struct reading *sums = &member->metric.reading;

    if (counter >= member->counter) {
        sums->number += counter - member->counter;
        sums->per += span;
        sums->kind = READING_RATIO;
    } else if (counter < member->counter) {
        sums->per += span;
    } else {
        sums->kind = READING_NONE;
    }
    member->counter = counter;
}

static void take_values(const struct device_kind *kind, struct device *device, const double *values,
                        double now)
{
    double clock = kind->is_cores ? values[kind->figure_count] : now;
    double span = clock - device->clock;

    for (size_t i = 0; i < kind->figure_count; i++) {
        const struct figure *figure = &kind->figures[i];
        double value = values[i] * (figure->scale != 0 ? figure->scale : 1);

        if (figure->form != FIGURE_RATE && figure->form != FIGURE_RARE)
            metric_set_number(&device->members[i].metric, value);
        else if (fabs(span) >= SHORTEST_SPAN_SECONDS)
            count(&device->members[i], value, fmax(span, 0));
    }
    if (fabs(span) >= SHORTEST_SPAN_SECONDS)
        device->clock = clock;
}

void device_take(struct devices *devices, struct device *device, const double *values)
{
    take_values(devices->kind, device, values, devices->now);
}

void device_take_columns(struct devices *devices, struct device *device, const char *line)
{
    const struct device_kind *kind = devices->kind;
    double columns[MOST_VALUES], values[MOST_VALUES];

    for (int i = 0; i < MOST_VALUES; i++)
        columns[i] = (double)kernel_count(&line);
    clear_values(values);
    for (size_t i = 0; i < kind->figure_count; i++)
        values[i] = columns[kind->figures[i].column];
    device_take(devices, device, values);
}

void figures_read_files(const struct device_kind *kind, const char *folder, double *values)
{
    int opened = open(folder, O_PATH | O_CLOEXEC);

    for (size_t i = 0; i < kind->figure_count; i++) {
        const char *name = kind->figures[i].file;
        int file = name ? openat(opened, name, O_RDONLY | O_CLOEXEC) : -1;

        values[i] = kernel_number(file);
        file_close(file);
    }
    file_close(opened);
}

void devices_walk(struct devices *devices, const char *prefix, folder_visitor *visit,
                  const char *folder_format, ...)
{
    char folder[PATH_MAX], path[PATH_MAX];
    va_list arguments;

    va_start(arguments, folder_format);
    int length = vsnprintf(folder, sizeof folder, folder_format, arguments);
    va_end(arguments);

    DIR *listing = length < PATH_MAX ? opendir(folder) : NULL;
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (entry->d_name[0] != '.' && starts_with(entry->d_name, prefix) &&
            file_path(path, NULL, "%s/%s", folder, entry->d_name) == 0)
            visit(devices, path, path + length + 1);
    closedir(listing);
}

/* ---- A round of readings ---- */

static void finish_round(struct devices *devices)
{
    struct source *source = &devices->source;

    for (size_t i = 0; i < source->count; i++)
        source->metrics[i].wanted = false;
    for (struct device *device = devices->all; device; device = device->hh.next)
        for (size_t i = 0; device->is_chosen && i < source->count; i++)
            device->members[i].metric.wanted = false;
    if (source->slow)
        source_refreshed(source);
}

static void ask(struct probe *probe)
{
    struct question *question = (struct question *)probe;

    question->read(question->subject, question->values);
    question->read_at = clock_monotonic();
}

static void take_silence(struct devices *devices, struct device *device)
{
    const struct device_kind *kind = devices->kind;
    double values[MOST_VALUES];

    log_complain(&devices->hung, "%s %s does not answer, and is left out of %s", kind->labels[0],
                 device->name, kind->module);
    clear_values(values);
    for (size_t i = 0; i < kind->figure_count; i++)
        if (kind->figures[i].form == FIGURE_SILENCE)
            values[i] = 1;
    take_values(kind, device, values, clock_monotonic());
}

static void on_answered(struct probe *probe, bool answered)
{
    const struct question *question = (struct question *)probe;
    struct devices *devices = probe->context;

    if (answered)
        take_values(devices->kind, question->device, question->values, question->read_at);
    else
        take_silence(devices, question->device);
    if (--devices->unanswered == 0)
        finish_round(devices);
}

void device_probe(struct devices *devices, struct device *device, const char *key,
                  device_reader *read, const void *subject, size_t size)
{
    struct question *question = malloc(sizeof *question + size);

    if (!question)
        return;
    *question = (struct question){{ask, on_answered, devices}, device, read};
    snprintf(question->probe.key, PROBE_KEY_SIZE, "%s", key);
    clear_values(question->values);
    memcpy(question->subject, subject, size);
    prober_submit(devices->settings.prober, &question->probe);
    devices->unanswered++;
}

static void refresh(struct source *source, double now)
{
    struct devices *devices = (struct devices *)source;
    struct device *device, *following;

    if (devices->unanswered > 0)
        return;
    devices->now = now;
    devices->kind->list(devices);
    HASH_ITER (hh, devices->all, device, following) {
        if (device->is_listed)
            device->is_listed = false;
        else
            remove_device(devices, device);
    }
    if (devices->unanswered == 0)
        finish_round(devices);
}

void devices_visit(const struct source *source,
                   void (*visit)(void *context, const struct metric_description *description),
                   void *context)
{
    const struct devices *devices = (const struct devices *)source;
    struct device_description description;

    for (const struct device *device = devices->all; device; device = device->hh.next) {
        for (size_t i = 0; device->is_chosen && i < source->count; i++) {
            device_describe(devices->kind, source->metrics[i].description, device->name,
                            &description);
            visit(context, &description.flat);
        }
    }
}

static void destroy(struct source *source)
{
    struct devices *devices = (struct devices *)source;

    while (devices->all)
        remove_device(devices, devices->all); // NOLINT(clang-analyzer-unix.Malloc)
    if (devices->kind->release)
        devices->kind->release(devices->state);
    kernel_file_close(&devices->file);
    free(devices);
}

static void read_section(struct devices *devices, const struct extension *section)
{
    devices->source.is_requested = true;
    ARRAY_EACH (parameter, &section->parameters) {
        if (strcasecmp(parameter->name, "include") == 0)
            devices->include = parameter->value;
        else if (strcasecmp(parameter->name, "exclude") == 0)
            devices->exclude = parameter->value;
        else
            log_warning("module %s has no param %s, only include and exclude", section->name,
                        parameter->name);
    }
}

struct source *devices_create(const struct device_kind *kind,
                              const struct collect_settings *settings)
{
    size_t count = kind->figure_count;
    struct devices *devices =
        calloc(1, sizeof *devices + kind->state_size +
                      count * (sizeof(struct metric) + sizeof(struct metric_description)));

    if (!devices)
        return NULL;

    struct metric *metrics = (struct metric *)(devices + 1);
    struct metric_description *families = (struct metric_description *)(metrics + count);
    for (size_t i = 0; i < count; i++) {
        families[i] = family_describe(kind, &kind->figures[i]);
        metrics[i].description = &families[i];
    }
    *devices = (struct devices){.source = {kind->module, metrics, count, refresh, destroy,
                                           .slow = kind->is_probed, .has_families = true},
                                .kind = kind,
                                .settings = *settings,
                                .roots = &settings->config->roots,
                                .state = families + count};
    ARRAY_EACH (section, &settings->config->modules)
        if (strcmp(section->name, kind->module) == 0)
            read_section(devices, section);
    return &devices->source;
}
