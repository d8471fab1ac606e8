/* How much of the disk new RRDs may take. Private to the archive. */
#pragma once

#include <stdatomic.h>

#include "archive/archive.h"

/* Start it zeroed. The limits may be set from any thread; the rest is the writing thread's. */
struct budget {
    _Atomic uint64_t bytes, least_free;
    _Atomic double share;
    _Atomic int64_t used; /* 0 until it has been counted */
    double recount_from;  /* on clock_monotonic */
};

/* Fails with EFBIG if a new file of that size does not fit. The message is the cause alone. */
int budget_check(struct budget *budget, const char *root, int64_t bytes, struct error *error);
void budget_charge(struct budget *budget, int64_t bytes);
