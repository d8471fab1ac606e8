/* The nodes' metrics, from gmetad's stream. Without them a node counts by its capacity. */
#pragma once

#include <jansson.h>

#include "dispatcher/job.h"

struct metrics *metrics_create(struct dispatcher *dispatcher);
void metrics_destroy(struct metrics *metrics);

/* Follows what a new job requires, and asks for the values of a node that has just connected. */
void metrics_note_job(const struct job *job);
void metrics_note_node(const struct node *node);

/* Only so many metrics are followed, and this job's may make room for another's. */
void metrics_note_job_ended(const struct job *job);

/* A WIRE_DATAGRAM. */
void metrics_forward(const struct node *node, const Pb__Datagram *message);

/* The `metrics` of a `publish` query. */
int metrics_publish(struct metrics *metrics, const json_t *list, struct error *error);

/* Lets values grow stale, and asks workers for the datagrams that do not arrive by themselves. */
void metrics_tick(struct metrics *metrics, double now);
