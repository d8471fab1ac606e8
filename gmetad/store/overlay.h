/* Lays samples that are not yet written over rows from their RRD. Private to the store. */
#pragma once

#include "archive/archive.h"

/* Fills the rows after the file's last update much as librrd will. If there is no file, `rows`
 * comes zeroed, and this chooses its start and step. */
int overlay_samples(struct archive_rows *rows, const struct archive_query *query,
                    const struct samples *samples);
