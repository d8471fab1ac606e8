/* The logbook: alerts that have ended, notes, drains and silences.
 *
 * Its file is a snapshot. Each record has the kind of its annotation, and is u32 id, the doubles
 * start, end and value, and the strings name, metric, cluster, hosts, text and user. A record of
 * kind 255 is u32 the last id, and a double: before that time, some have been dropped. */
#pragma once

#include "ganglia/alerts.h"

struct annotations;
struct event_base;

/* With a NULL `folder` nothing is kept across a restart. */
struct annotations *annotations_create(struct event_base *base, const char *folder);
void annotations_destroy(struct annotations *annotations);

/* Returns its id, or 0. Past a limit, the oldest of its kind that has ended is dropped. */
uint32_t annotations_add(struct annotations *annotations, const struct annotation *annotation,
                         struct error *error);

/* Ends a silence now, or removes a note. */
int annotations_withdraw(struct annotations *annotations, enum annotation_kind kind, uint32_t id,
                         struct error *error);

/* `drained` alternates the name and the reason of each node that is drained now. */
void annotations_set_drained(struct annotations *annotations, const char *cluster,
                             struct string_list drained);

/* The id of a silence that quiets the alert now, or 0. */
uint32_t annotations_silence_of(const struct annotations *annotations,
                                const struct view_alert *alert);

/* When a silence next begins or ends, or INFINITY. */
double annotations_next_silence_change(const struct annotations *annotations);

/* `hosts` is its host list, written out. */
typedef void annotation_visitor(void *context, const struct annotation *annotation,
                                struct string_list hosts);
void annotations_visit(const struct annotations *annotations, annotation_visitor *visit,
                       void *context);

/* NaN if none has been dropped. */
double annotations_dropped_before(const struct annotations *annotations);
