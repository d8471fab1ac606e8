/* The metrics that every gmond of Ganglia's has. It describes them only as it starts and when it is
 * asked, which a deaf one cannot be, so a receiver that starts later must know them itself. */
#pragma once

#include "ganglia/model/model.h"

/* Adds the series, described as Ganglia would and marked as assumed. Fails with ENOENT unless a
 * standard metric has that name and values of that kind. */
struct series *host_assume_series(struct host *host, const char *name, enum value_kind kind,
                                  double now);

bool series_is_assumed(const struct series *series);
