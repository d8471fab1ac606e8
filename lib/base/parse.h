/* Numbers as people type them in flags and files. The whole text must be the number. The message
 * quotes the text; the caller adds where it stood, with error_prefix. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

int parse_integer(const char *text, long long lowest, long long highest, long long *value,
                  struct error *error);

/* Finite. */
int parse_real(const char *text, double *value, struct error *error);

/* Seconds, a sum of parts with units ms, s, m, h, d, w, or [DAYS-]HH:MM:SS: "90", "1.5m", "1h30m",
 * "1:30:00". "1:30" is refused, since it is minutes to some and hours to others. */
int parse_duration(const char *text, double *seconds, struct error *error);

/* For an option that Slurm has too, where a bare number is minutes: that is refused, but for 0. */
int parse_duration_with_unit(const char *text, double *seconds, struct error *error);

/* As Slurm writes a length of time: M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. Returns seconds, or -1.
 */
double parse_slurm_time(const char *text);

/* Bytes, or with K, M, G or T (powers of 1024, either case, "B" or "iB" may follow): "1.5G". */
int parse_size(const char *text, uint64_t *bytes, struct error *error);

/* Takes 9, KILL, kill and SIGKILL. Returns 0 for what is no signal. */
int parse_signal(const char *text);

/* The length of the UTF-8 byte-order mark with which `text` starts, or 0. */
size_t parse_mark_size(const char *text);
