/* Parses --notify-on, and combines it with --notify and --notify-command. */
#pragma once

#include "control/job/spec.h"

/* Such as "begin,fail", "all" or "none". */
int notify_parse_events(const char *text, uint32_t *on, struct error *error);

/* Fills in the defaults. NULL if nobody is to be told. */
Pb__Notify *notify_finish(Pb__Notify *notify);
