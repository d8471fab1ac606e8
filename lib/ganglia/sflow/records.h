/* The records of counters that Ganglia's gmond takes, field by field, under its names for them. */
#pragma once

#include "base/pack.h"
#include "ganglia/datagram/value.h"
#include "ganglia/sflow/settings.h"

/* How wide a field is, and what metric it makes. */
enum sflow_measure {
    /* From one sample. */
    SFLOW_REAL,
    SFLOW_COUNT,
    SFLOW_SHORT_COUNT, /* Ganglia's type has 16 bits */
    SFLOW_LEVEL,       /* a count whose type in Ganglia is double */
    SFLOW_WIDE_LEVEL,
    SFLOW_KILOBYTES, /* from bytes, as the next is */
    SFLOW_GIGABYTES,
    SFLOW_HUNDREDTHS,
    SFLOW_SHARE_OF_NEXT, /* in percent */
    SFLOW_START_TIME,    /* from an uptime */
    SFLOW_VM_STATE,

    /* From the rise since the sample before. */
    SFLOW_RATE,
    SFLOW_WIDE_RATE,
    SFLOW_BUSY,  /* percent, from milliseconds */
    SFLOW_POWER, /* watts, from millijoules */
    SFLOW_CPU_SHARE,
    SFLOW_GUEST_SHARE, /* which another CPU share counts too */
    SFLOW_TIME_EACH,   /* over the count that is two fields before */
};

struct sflow_field {  // NOLINT(clang-analyzer-optin.performance.Padding): as tables read
    const char *name; /* NULL for one that makes no metric */
    enum sflow_measure measure;
    const char *format;
    const char *units;
    const char *title;
    enum metric_slope slope;
    const char *group; /* NULL for that of the record */
};

struct sflow_record {
    uint32_t tag;
    enum sflow_subject subject;
    const char *group;
    const struct sflow_field *fields;
    size_t field_count;
    uint32_t only_with, never_with; /* the tag of another record in the sample, or 0 */
};

enum { SFLOW_RECORD_COUNT = 17, SFLOW_MOST_FIELDS = 33 };

extern const struct sflow_record SFLOW_RECORDS[SFLOW_RECORD_COUNT];
