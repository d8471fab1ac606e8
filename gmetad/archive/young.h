/* Young files, which have rows for their first day only. Most names that come and go never need
 * more. Private to the archive.
 *
 * It is an ordinary RRD, with a note of its full length in each RRA that is cut short: see
 * header_full_rows. Such an RRA fills from its first row on, and grows at its end just before it
 * would wrap. So no row moves, and positions in the journal stay good. */
#pragma once

#include "archive/header.h"

/* Cuts a file that has had no update. One that forecasts, or is very large, is left as it is. */
int young_cut(const char *path, struct error *error);

/* By how many bytes the file must grow to take updates up to the time `through`; often 0. */
int64_t young_growth(const struct header *header, uint32_t through);

/* Replaces the file, durably, with one of full length. `header` is then of the old one. */
int young_grow(const struct header *header, const char *path, struct error *error);
