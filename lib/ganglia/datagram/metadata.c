#include "ganglia/datagram/metadata.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

static const char *const TYPE_NAMES[] = {
    [METRIC_STRING] = "string",
    [METRIC_INT8] = "int8",
    [METRIC_UINT8] = "uint8",
    [METRIC_INT16] = "int16",
    [METRIC_UINT16] = "uint16",
    [METRIC_INT32] = "int32",
    [METRIC_UINT32] = "uint32",
    [METRIC_FLOAT] = "float",
    [METRIC_DOUBLE] = "double",
    [METRIC_TIMESTAMP] = "timestamp",
    NULL,
};

static const char *const SLOPE_NAMES[] = {
    [SLOPE_ZERO] = "zero",
    [SLOPE_POSITIVE] = "positive",
    [SLOPE_NEGATIVE] = "negative",
    [SLOPE_BOTH] = "both",
    [SLOPE_UNSPECIFIED] = "unspecified",
    [SLOPE_DERIVATIVE] = "derivative",
    NULL,
};

const char *metadata_extra(const struct metadata *metadata, const char *name)
{
    for (size_t i = 0; i < metadata->extra_count; i++) {
        const struct extra *extra = &metadata->extras[i];

        if (extra->value[0] && strcasecmp(extra->name, name) == 0)
            return extra->value;
    }
    return "";
}

const char *metric_type_name(enum metric_type type)
{
    return TYPE_NAMES[type];
}

const char *metric_slope_name(enum metric_slope slope)
{
    return SLOPE_NAMES[slope];
}

static int position_of(const char *name, const char *const *names)
{
    for (int i = 0; names[i]; i++) {
        if (strcasecmp(name, names[i]) == 0)
            return i;
    }
    errno = EINVAL;
    return -1;
}

int metric_type_parse(const char *name, enum metric_type *type)
{
    int position = position_of(name, TYPE_NAMES);

    if (position < 0)
        return -1;
    *type = position;
    return 0;
}

int metric_slope_parse(const char *name, enum metric_slope *slope)
{
    int position = position_of(name, SLOPE_NAMES);

    if (position < 0)
        return -1;
    *slope = position;
    return 0;
}
