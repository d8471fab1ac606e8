/* The header of an open RRD file, private to the archive.
 *
 * librrd trusts a header, and changes it in place without regard to crashes. So we check it before
 * each call, and can save and put back the part that changes, its "position". */
#pragma once

#define RRD_EXPORT_DEPRECATED /* for the structures of the file format, not for any function */
#include <rrd.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/pack.h"

/* Reading a file this small whole is cheaper than reading its parts. */
enum { SMALL_FILE_BYTES = 16384 };

struct header {
    int descriptor;
    struct stat status;
    struct pack bytes;
    size_t position_offset; /* the position runs from here to the end of `bytes` */

    /* These point into `bytes`. */
    const stat_head_t *head;
    const ds_def_t *sources;
    const rra_def_t *archives;
    const time_t *last_update;
    const pdp_prep_t *readings;
    const rra_ptr_t *rows;
};

/* Fails with ENOENT for a missing file and EBADMSG for one that is no whole RRD. Close the header
 * either way. */
int header_open(struct header *header, const char *path, int flags, struct error *error);
void header_close(struct header *header);

/* These start the disk reading a file's header, and the rows that updates up to the time `through`
 * will change. They do not wait for it. The first takes in the rows of a small file. */
int header_expect(const char *path);
void header_expect_rows(const struct header *header, uint32_t through);

/* Whether source `index` stores the rate of what it is given; whether that must never fall; and
 * whether it must be whole. */
bool header_takes_totals(const struct header *header, size_t index);
bool header_is_counter(const struct header *header, size_t index);
bool header_wants_whole(const struct header *header, size_t index);

/* Turns the first source from a COUNTER into a DCOUNTER, or from a DERIVE into a DDERIVE, which
 * take fractions too. Its history and its saved positions stay good. */
int header_allow_fractions(struct header *header);

bool header_forecasts(const struct header *header);

/* An RRA of a young file notes its full length in two parameters that librrd does not use. */
unsigned long header_full_rows(const rra_def_t *archive);
void header_cut_rows(rra_def_t *archive, unsigned long rows);
void header_restore_rows(rra_def_t *archive);

/* What source `index` was last given, or NaN. */
double header_last_reading(const struct header *header, size_t index);

void header_save_position(const struct header *header, struct pack *saved);

/* Restores a saved position, if our updates up to the time `through` could have led from it to the
 * present one. A file that somebody else has since replaced or extended is left alone. */
int header_rewind(struct header *header, const struct pack *saved, uint32_t through);

/* Moves the file's whole history, since rows are dated by their distance from the last update. */
int header_shift(const struct header *header, int64_t seconds);
