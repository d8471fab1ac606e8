/* The value of --halt, as GNU parallel has it. */
#pragma once

#include "control/job/spec.h"

/* "never", or WHEN,WHAT=N or WHEN,WHAT=N%. 0, 1 and 2 are never, soon,fail=1 and now,fail=1. */
int halt_parse(const char *text, Pb__JobSpec *spec, struct error *error);
