/* Takes the datagrams of a channel into one cluster: decodes them, names their senders by reverse
 * look-up, and counts and logs what it drops. A new sender's datagrams wait for its name, off the
 * loop; if the resolver does not answer, its address is its name. */
#pragma once

#include "base/net/address.h"
#include "ganglia/model/apply.h"
#include "ganglia/sflow/settings.h"

struct event_base;
struct intake;

/* Any function may be NULL. */
struct intake_observer {
    /* A value came before its metadata. `request` is the datagram that asks for that. */
    void (*metadata_missing)(void *context, const struct datagram *request);
    void (*metadata_requested)(void *context, const struct datagram *request);
    void *context;
    /* An undescribed_callback. Without one, such metrics are logged. */
    void (*metadata_overdue)(void *context, const char *message);
};

struct intake_counts {
    uint64_t metadata;
    uint64_t values;
    uint64_t requests;
    uint64_t malformed;
    uint64_t refused;     /* at a cap of the model */
    uint64_t undescribed; /* values that came before their metadata, and were dropped */
};

/* `cluster` must outlive it. `observer` may be NULL. */
struct intake *intake_create(struct event_base *base, struct cluster *cluster,
                             const struct intake_observer *observer);
void intake_destroy(struct intake *intake);

/* Copies `settings`. Until then it has SFLOW_DEFAULTS. */
void intake_configure_sflow(struct intake *intake, const struct sflow_settings *settings);

/* A receiver_callback, whose context is the intake. It takes Ganglia's datagrams and sFlow's. */
void intake_take(void *context, const struct address *sender, const void *bytes, size_t size,
                 double now);

struct intake_counts intake_counts(const struct intake *intake);
