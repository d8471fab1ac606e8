/* The records of two snapshots. The file `alerts` has deliveries and alerts, and `roster` the rest;
 * a roster of an earlier release has alerts too. Times are doubles, in seconds since the epoch.
 *
 * A host is its cluster, name, address, location and tags; u32 tmax, dmax and started; the time
 * when it was heard; u8 whether it was up; then a byte string for each series.
 *
 * A series is its name and units; u8 type and slope; u32 tmax and dmax; its value, and the time of
 * that; u16 pace; then a name and a value for each extra.
 *
 * At exit, a small grid's hosts that are up get a second such record, of their other series.
 *
 * A polled cluster is its name, and the label of its data_source. It stands before its hosts.
 *
 * An alert is its name, cluster, host and metric, and since when it fires. Optionally there follow
 * u32 ordinal, u8 whether it was told of, u8 whether it is part of an outage, double its value when
 * it fired, and its labels as a string list; and optionally then its condition.
 *
 * A delivery is its recipient, its queue and its input, and its variables as a string list. */
#pragma once

#include "alerts/alerts.h"

enum { RECORD_VERSION = 1 };
enum record_kind {
    RECORD_HOST = 1,
    RECORD_ALERT = 2,
    RECORD_POLLED = 3,
    RECORD_USUAL_SERIES = 4,
    RECORD_DELIVERY = 5,
};

/* Its texts lie in the record. Its times are clock_monotonic's. */
struct host_record {
    const char *cluster, *name, *address, *location, *tags;
    uint32_t tmax, dmax, started;
    double heard;
    bool was_up;
    struct unpack series;
};

/* Whether the series is sent so seldom that each of its values is worth saving. */
bool record_comes_seldom(const struct series *series);

/* Of either kind. `scratch` saves an allocation for each series. */
void record_pack_host(struct pack *out, enum record_kind kind, const struct host *host, double now,
                      struct pack *scratch);
int record_unpack_host(struct unpack body, struct host_record *record);

/* Adds those that the host lacks. */
void record_restore_series(struct unpack series, struct host *host);

void record_pack_alert(struct pack *out, const struct alert_memory *memory);
int record_unpack_alert(struct unpack body, struct alert_memory *memory);

void record_pack_delivery(struct pack *out, const struct delivery *delivery);
int record_unpack_delivery(struct unpack body, struct delivery *delivery);
