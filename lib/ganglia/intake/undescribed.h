/* Tracks the metrics whose values are dropped because their metadata never arrives. */
#pragma once

#include "ganglia/model/model.h"

/* Longer than a gmond of ours takes to repeat its metadata. */
enum { UNDESCRIBED_PATIENCE_SECONDS = 60, UNDESCRIBED_MOST_KEPT = 256 };

struct event_base;
struct undescribed;

/* Called every few seconds while there are such metrics, with a message that names the way out, and
 * then once with NULL. */
typedef void undescribed_callback(void *context, const char *message);

/* `cluster` must outlive it. */
struct undescribed *undescribed_create(struct event_base *base, const struct cluster *cluster,
                                       undescribed_callback *report, void *context);
void undescribed_destroy(struct undescribed *undescribed);

/* A value was dropped. */
void undescribed_note(struct undescribed *undescribed, const char *host, const char *metric,
                      double now);
