/* Runs vagus-painter, which draws one graph and ends. In gmetad itself, librrd's drawing would leak
 * each title and legend.
 *
 * Its input is an order: u8 version; u64 start, step and count; bytes of `rrdtool graph` arguments,
 * each with its NUL; then `count` native doubles for each curve, which a DEF names as cb//PLACE.
 * Its output is a PNG, or the reason why there is none. */
#pragma once

#include "base/error.h"
#include "base/pack.h"

enum { PAINTER_VERSION = 1 };

/* Blocks. Returns the PNG, for the caller to free. */
void *painter_run(const struct pack *order, size_t *size, struct error *error);
