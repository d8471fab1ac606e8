/* A job's description in version 1. It is always inside a field of bytes. */
#pragma once

#include "dispatcher/v1/reader.h"

/* NULL if what is in that field is malformed, which does not fail the reader. */
Pb__JobSpec *v1_read_spec(struct v1_reader *reader);

/* Leaves out `after`: only the dispatcher needs it, and a peer refuses more than 64. A `spec` that
 * is NULL gives no bytes. */
void v1_pack_spec_for_peer(struct pack *out, const Pb__JobSpec *spec);
