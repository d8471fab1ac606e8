/* A write-ahead journal: a private folder of numbered segments that hold checksummed records.
 *
 * journal_begin and journal_end only build a batch in memory. Every other call blocks, so run it
 * off the event loop, one call at a time. Keeping a second process out is the caller's business. */
#pragma once

#include "base/error.h"
#include "base/pack.h"

enum { JOURNAL_KIND_SIZE = 16 };

struct journal;

/* Makes the folder if it is missing. `kind` names the user and is shorter than JOURNAL_KIND_SIZE;
 * `version` is that of the records that it writes. Appends go to a new segment. */
struct journal *journal_open(const char *folder, const char *kind, uint32_t version,
                             struct error *error);
void journal_close(struct journal *journal);

/* Call it before journal_open when taking over from a writer on another machine. Any append of that
 * writer's that is still on its way to the storage is then lost, and cannot turn up in a later
 * replay. */
int journal_seal(const char *folder, struct error *error);

/* Starts a record in `batch` and returns its offset. Pack the body, then call journal_end. */
size_t journal_begin(struct pack *batch, uint16_t type);
void journal_end(struct pack *batch, size_t offset);

/* On success the batch survives a power loss. On failure, as on a full disk, it is taken out again,
 * and the same or a longer batch may be appended later. A crash during the call may keep some of
 * its records and lose others, each one whole. */
int journal_append(struct journal *journal, struct pack *batch, struct error *error);

/* The bytes so far in the segment that the next append goes to. */
uint64_t journal_segment_size(const struct journal *journal);

/* Sends later appends to a new segment, and returns its number. */
uint64_t journal_rotate(struct journal *journal);

/* Removes the segments numbered below `segment`, oldest first, but never the current one. */
int journal_drop_before(struct journal *journal, uint64_t segment, struct error *error);

struct journal_record {
    uint64_t segment;
    uint32_t version; /* as given to the journal_open that wrote it */
    uint16_t type;
    struct unpack body; /* valid during the call */
};

/* Returns 0 to go on, or -1 to fail the replay. */
typedef int journal_visitor(void *context, struct journal_record *record, struct error *error);

/* Visits every intact record, oldest first, with one segment in memory at a time. Torn or damaged
 * bytes are passed over and counted in `damaged`, which may be NULL. A segment of another kind or
 * of a later version fails with EPROTO. */
int journal_replay(struct journal *journal, journal_visitor *visit, void *context,
                   uint64_t *damaged, struct error *error);

/* The same, for the segments from `first` up to but not including `end`. Unlike the other calls,
 * this one may run beside appends to a later segment. */
int journal_replay_range(const struct journal *journal, uint64_t first, uint64_t end,
                         journal_visitor *visit, void *context, uint64_t *damaged,
                         struct error *error);
