/* The light workers' metrics, served as gmetad's stream socket serves them. They come at the
 * highest rate of gmond's default groups: every value has moved whenever it is collected. */
#pragma once

#include "fleet.h"

struct gauges *gauges_create(struct fleet *fleet, const char *socket_path, struct error *error);
void gauges_destroy(struct gauges *gauges);

/* Sends what that host's gmond sends in that second of its life, as far as it is followed. */
void gauges_report(struct gauges *gauges, const char *host, unsigned second);
