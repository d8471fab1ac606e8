/* The bytes of one segment, private to the journal. Numbers are big-endian.
 *
 *   file name  NUMBER-MARK.journal, as 16 and 8 hexadecimal digits
 *   header     "VAGUSJNL", u32 layout version, kind[16], u32 record version, u32 CRC-32 of these
 *   record     u32 MARK, u32 CRC-32 of the rest, u32 body size, u16 type, body
 *
 * The mark is how a reader finds the next record after damage. It is random, so that no body can
 * be made to pass for a record, and it is in the name, so that no damage to the file loses it. */
#pragma once

#include "base/journal/journal.h"

struct segment {
    uint64_t number;
    uint32_t mark;
};

struct segment_format {
    char kind[JOURNAL_KIND_SIZE];
    uint32_t version;
};

void segment_pack_header(struct pack *out, const struct segment_format *format);

/* Fills in the mark and checksum of every record. */
void segment_seal(struct pack *batch, uint32_t mark);

int segment_replay(const struct segment *segment, const struct segment_format *format,
                   const struct pack *content, journal_visitor *visit, void *context,
                   uint64_t *damaged, struct error *error);
