/* Moments and lengths of time, as people type and read them. */
#pragma once

#include <stdint.h>

#include "base/error.h"

enum { WHEN_LONGEST_DAYS = 3660, DURATION_TEXT_SIZE = 32 };

/* Seconds since the epoch; "now", "today" or "yesterday"; so long ago, as "-2h", "2h" or "2 hours
 * ago"; or a date or time of day, in this machine's zone unless it has one. */
int when_parse(const char *text, double now, double *time, struct error *error);

/* For a moment to come: "now"; so long from now, as "+2h", "2h" or "now+2hours"; "tomorrow"; a
 * date; or the next time of day, as "16:00", "4pm", "noon" or "midnight". */
int when_parse_coming(const char *text, double now, double *time, struct error *error);

/* One of ganglia-web's names, such as "week", or a duration: "90", "15m", "2 hours". */
int when_parse_length(const char *text, int64_t *seconds, struct error *error);

/* "0.25s", "42s", "3m05s", "2h14m", "3d02h". Returns `text`. */
const char *text_duration(double seconds, char text[DURATION_TEXT_SIZE]);
