/* The roster file, in the encoding of base/pack.h: the string RECORD_MAGIC, u32 RECORD_VERSION, and
 * then records, each a u8 kind and a byte string. Times are doubles, in seconds since the epoch.
 *
 *   host    cluster, name, address, location, tags, u32 tmax, dmax and started, the time when it
 * was heard, u8 whether it was up; then a byte string for each series series  name, units, u8 type
 * and slope, u32 tmax and dmax, value, its time, u16 pace; then a name and a value for each extra
 *   alert   name, cluster, host, metric, and since when it fires */
#pragma once

#include "base/pack.h"
#include "ganglia/model/model.h"
#include "ganglia/view.h"

#define RECORD_MAGIC "vagus-roster"

enum { RECORD_VERSION = 1 };
enum record_kind { RECORD_HOST = 1, RECORD_ALERT = 2 };

/* Its texts lie in the record. Its times are clock_monotonic's. */
struct host_record {
    const char *cluster, *name, *address, *location, *tags;
    uint32_t tmax, dmax, started;
    double heard;
    bool was_up;
    struct unpack series;
};

/* `scratch` saves an allocation for each series. */
void record_pack_host(struct pack *out, const struct host *host, double now, struct pack *scratch);
int record_unpack_host(struct unpack body, struct host_record *record);

/* Adds those that the host lacks. */
void record_restore_series(struct unpack series, struct host *host);

void record_pack_alert(struct pack *out, const struct view_alert *alert);
int record_unpack_alert(struct unpack body, struct view_alert *alert);
