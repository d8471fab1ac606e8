/* The records of gmetad's journal, with their fields in order, and recovery from them.
 * Private to the store. */
#pragma once

#include "base/journal/journal.h"
#include "store/backlog.h"

#define RECORDS_KIND "samples"
enum { RECORDS_VERSION = 1 };

enum record_type {
    /* u32 id, u8 kind, u32 step, string path. Repeated after each checkpoint, before the id's use.
     */
    RECORD_SERIES = 1,

    /* u32 time, u32 hosts, then to the end: u32 id, double value. */
    RECORD_SAMPLES = 2,

    /* u32 id, then to the end: u32 time, u32 hosts, double value. Samples that could not be
     * written, carried past a checkpoint. */
    RECORD_BACKLOG = 3,

    /* u32 id, u32 time, bytes position: where the file stood before the sample of that time. */
    RECORD_POSITION = 4,

    /* Padding. Samples are missing before this record, so no earlier position may be used. */
    RECORD_RESUMED = 5,

    /* u32 since, u32 lead: a struct doubt, which holds until the next. */
    RECORD_DOUBT = 6,

    /* u32 after, i64 seconds: a struct redating, for the samples recorded so far. */
    RECORD_REDATING = 7,
};

/* Fills an empty table with every sample that the RRDs may lack. */
int records_recover(struct journal *journal, struct backlog_table *table, uint64_t *damaged,
                    struct error *error);
