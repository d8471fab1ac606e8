/* A file that is written whole, off the loop, soon after what it holds has changed.
 *
 * In the encoding of base/pack.h it is the string "vagus-" and the file's name, a u32 version, and
 * then records, each a u8 kind and a byte string. */
#pragma once

#include "base/pack.h"

struct event_base;
struct snapshot;

struct snapshot_settings {
    const char *folder;
    const char *name; /* must outlive the snapshot */
    uint32_t version;
    /* Calls snapshot_add for each record. */
    void (*describe)(void *context, struct snapshot *snapshot);
    void *context;
    /* What was last described is on the disk, or could not be written. May be NULL. */
    void (*written)(void *context);
};

struct snapshot *snapshot_create(struct event_base *base, const struct snapshot_settings *settings);

/* Writes the file if it has changed, and waits a moment for that. */
void snapshot_destroy(struct snapshot *snapshot);

/* Visits the records, which lie in `file`. A missing file has none. This blocks. */
int snapshot_read(const struct snapshot *snapshot, struct pack *file,
                  int (*visit)(void *context, uint8_t kind, struct unpack body),
                  struct error *error);

/* A double of seconds since the epoch, or NaN. It is brought within 32 bits, which is as far as our
 * other clocks count, so that a damaged file makes no arithmetic overflow. */
double snapshot_unpack_time(struct unpack *in);

/* Gives the file the ending .unread, so that the next write does not destroy it. This blocks. */
void snapshot_set_aside(const struct snapshot *snapshot);

/* Pack a record into what the first returns, then add it. */
struct pack *snapshot_record(struct snapshot *snapshot);
void snapshot_add(struct snapshot *snapshot, uint8_t kind);

/* To spare the disk, a large file waits up to 15 minutes after its last write, unless the change
 * is urgent. Accepts NULL. */
void snapshot_note_change(struct snapshot *snapshot, bool is_urgent);
