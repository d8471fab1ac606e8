/* Tells the cluster of this node's metrics, and sees to it that a receiver that starts later learns
 * them too: when it asks, or from time to time where it cannot. */
#pragma once

#include "config/config.h"
#include "ganglia/datagram/datagram.h"
#include "metric/metric.h"

struct announcer;
struct event_base;

/* One metric, as the cluster knows it. */
struct publication;

struct announcer_counts {
    uint64_t metadata;
    uint64_t values;
    uint64_t requests;
    uint64_t failed;
};

/* `config` must outlive it, and it must outlive its publications. */
struct announcer *announcer_create(struct event_base *base, const struct config *config);
void announcer_destroy(struct announcer *announcer);

/* The shortest interval between unrequested repeats of the devices' metrics. A node may have
 * hundreds, and each repeat costs its receivers too. */
enum { DEVICES_REPEAT_SECONDS = 120 };

/* The seconds between repeats of everything, or 0 for none. */
double announcer_repeat_interval(const struct config *config);

/* The two functions of an intake_observer, whose context is the announcer. */
void announcer_ask(void *context, const struct datagram *request);
void announcer_answer(void *context, const struct datagram *request);

struct announcer_counts announcer_counts(const struct announcer *announcer);

/* Copies `description`. Nothing is sent until it has a value. */
struct publication *publication_create(struct announcer *announcer,
                                       const struct metric_description *description);
void publication_destroy(struct publication *publication);
const struct metric_description *publication_description(const struct publication *publication);

/* Takes a number, a text, which it copies, or no reading. Returns how far that lies from the value
 * last sent: INFINITY for the first and for a text that differs, NaN for no reading. */
double publication_set(struct publication *publication, const struct reading *reading);

/* Sends the value that was set, if any, and before it the metadata where that is due. */
void publication_send(struct publication *publication);
