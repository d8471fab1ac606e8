#include "collect/devices/names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "ganglia/datagram/labels.h"

enum { LONGEST_SUFFIX = 64, USUAL_TMAX = 60, CORES_TMAX = 90, FORGET_AFTER_SECONDS = 3600 };

struct metric_description family_describe(const struct device_kind *kind,
                                          const struct figure *figure)
{
    bool is_whole = figure->form == FIGURE_WHOLE || figure->form == FIGURE_SILENCE;

    return (struct metric_description){.name = figure->family,
                                       .type = is_whole ? METRIC_DOUBLE : METRIC_FLOAT,
                                       .format = is_whole                      ? "%.0f"
                                                 : figure->form == FIGURE_RARE ? "%.3f"
                                                                               : "%.1f",
                                       .units = figure->units,
                                       .slope = SLOPE_BOTH,
                                       .tmax = kind->is_cores ? CORES_TMAX : USUAL_TMAX,
                                       .dmax = kind->is_cores ? 0 : FORGET_AFTER_SECONDS,
                                       .groups = kind->group,
                                       .title = figure->title,
                                       .summary = figure->summary,
                                       .is_of_device = true};
}

/* FNV-1a. It is part of the names of files that sites keep, so it must never change. */
static uint32_t checksum(const char *text)
{
    uint32_t sum = 2166136261;

    for (; *text; text++)
        sum = (sum ^ (uint8_t)*text) * 16777619;
    return sum;
}

/* A '_' stands for each character that a name should not have. Where that, or a cut, could make two
 * devices alike, the checksum follows. */
static void write_name(const struct device_kind *kind, const char *family, const char *device,
                       char name[DEVICE_TEXT_SIZE])
{
    bool is_path = device[0] == '/';
    const char *shown = strcmp(device, "/") == 0 ? "rootfs" : device + is_path;
    bool is_plain = strlen(shown) <= LONGEST_SUFFIX && strcmp(device, "/rootfs") != 0;
    char suffix[LONGEST_SUFFIX + 1];

    snprintf(suffix, sizeof suffix, "%.*s", LONGEST_SUFFIX, shown);
    for (char *each = suffix; *each; each++) {
        if (isalnum((unsigned char)*each) || *each == '-' || *each == '.')
            continue;
        is_plain &= is_path ? *each == '/' : *each == '_' || (*each == ':' && kind->labels[1]);
        *each = '_';
    }

    int length =
        snprintf(name, DEVICE_TEXT_SIZE, "%s%s%s", family, kind->is_cores ? "" : "_", suffix);
    if (!is_plain)
        snprintf(name + length, DEVICE_TEXT_SIZE - length, "_%08x", checksum(device));
}

void device_describe(const struct device_kind *kind, const struct metric_description *family,
                     const char *device, struct device_description *description)
{
    struct metric_description *flat = &description->flat;
    char *value = description->values;

    /* Stock gmond puts extras into its XML as they are. */
    snprintf(value, sizeof description->values, "%s", device);
    for (char *each = value; *each; each++)
        if (strchr("\"&<>", *each) || iscntrl((unsigned char)*each))
            *each = '_';
    write_name(kind, family->name, device, description->name);
    snprintf(description->title, sizeof description->title, "%s, %s", family->title, value);

    *flat = *family;
    flat->name = description->name;
    flat->title = description->title;
    flat->extras = description->extras;
    description->extras[flat->extra_count++] = (struct extra){FAMILY_EXTRA, family->name};
    for (int i = 0; i < DEVICE_MOST_LABELS && kind->labels[i] && value; i++) {
        bool is_last = i + 1 == DEVICE_MOST_LABELS || !kind->labels[i + 1];

        snprintf(description->keys[i], sizeof description->keys[i], LABEL_EXTRA_PREFIX "%s",
                 kind->labels[i]);
        description->extras[flat->extra_count++] =
            (struct extra){description->keys[i], strsep(&value, is_last ? "" : ":")};
    }
}
