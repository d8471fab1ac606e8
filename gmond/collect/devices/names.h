/* What a device's metric is called, and how it is described to the cluster. */
#pragma once

#include "collect/devices/devices.h"

enum { DEVICE_TEXT_SIZE = 256 };

struct device_description {
    struct metric_description flat; /* it points into the rest */
    struct extra extras[1 + DEVICE_MOST_LABELS];
    char name[DEVICE_TEXT_SIZE], title[2 * DEVICE_TEXT_SIZE], values[DEVICE_TEXT_SIZE];
    char keys[DEVICE_MOST_LABELS][32];
};

struct metric_description family_describe(const struct device_kind *kind,
                                          const struct figure *figure);

/* Two devices of a kind never get one name, and a device gets the same one at every start. */
void device_describe(const struct device_kind *kind, const struct metric_description *family,
                     const char *device, struct device_description *description);
