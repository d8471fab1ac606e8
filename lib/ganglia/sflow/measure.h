/* Turns the fields of a record into the values of metrics. */
#pragma once

#include "ganglia/sflow/records.h"

/* A record's fields, as they are on the wire. */
struct sflow_readings {
    size_t count; /* older agents send fewer */
    uint64_t fields[SFLOW_MOST_FIELDS];
};

struct sflow_interval {
    const struct sflow_record *record;
    struct sflow_readings before, now; /* `before` may be empty */
    double seconds;
    double wall; /* when it ended */
};

void sflow_read_fields(const struct sflow_record *record, struct unpack in,
                       struct sflow_readings *readings);

enum metric_type sflow_type_of(const struct sflow_field *field);

/* Returns false for a field that the agent does not know, and for a rate that has no earlier
 * reading or whose counter has gone back. */
bool sflow_measure(const struct sflow_interval *interval, size_t index, struct value *value);
