/* The `alert` rules. One fires for a host, or for one of its series, once its condition has held
 * for its time, and clears when the condition no longer holds. */
#pragma once

#include "annotations/annotations.h"
#include "ganglia/view.h"
#include "grid/grid.h"
#include "notify/delivery.h"

struct alerts;

struct alerts_settings {
    struct annotations *annotations;
    struct problems *problems;
    void (*changed)(void *context); /* whenever one fires, clears, or is silenced */
    /* What alerts_remember visits has changed. Returns whether alerts_note_saved will follow. */
    bool (*save)(void *context, bool is_urgent);
    void *context;
};

struct alerts *alerts_create(struct event_base *base, const struct alerts_settings *settings);

/* Call it after grid_destroy. It clears no alert. */
void alerts_destroy(struct alerts *alerts);

/* Switches to these rules. A firing alert continues under the new rule of the same name, and ends
 * as "gone" if there is none. Call it before anything else. The configuration must last until the
 * next. */
int alerts_configure(struct alerts *alerts, const struct config *config, const struct model *model);

/* Sends the messages that are still being collected, and waits a moment for them to arrive. Call it
 * before stopping, if the loop has run. */
void alerts_finish(struct alerts *alerts);

/* Call these from the grid's observer. */
void alerts_series_changing(struct alerts *alerts, const struct series *series);
void alerts_series_changed(struct alerts *alerts, const struct series *series);
void alerts_host_turned(struct alerts *alerts, struct host *host, bool up);
void alerts_host_released(struct alerts *alerts, struct host *host);

/* Call it after a silence was added or ended. */
void alerts_apply_silences(struct alerts *alerts);

/* Visits those that are firing. */
void alerts_visit(const struct alerts *alerts, view_alert_visitor *visit, void *visitor);
void alerts_visit_rules(const struct alerts *alerts, view_rule_visitor *visit, void *visitor);

/* From the logbook, and for the alerts that are firing. See annotation_listing_finish. */
json_t *alerts_list_annotations(const struct alerts *alerts, const struct annotation_query *query);

/* What is kept of a firing alert across a restart. */
struct alert_memory {
    struct view_alert alert; /* its texts, labels and `since`, and the value at which it fired */
    uint32_t ordinal;        /* among the rules of its name */
    bool is_told, is_outage;
};

/* Visits the messages that have yet to arrive, and then the alerts. Recall them in that order. */
void alerts_remember(struct alerts *alerts, delivery_visitor *visit_delivery,
                     void (*visit_alert)(void *visitor, const struct alert_memory *memory),
                     void *visitor);
void alerts_note_saved(struct alerts *alerts);

void alerts_recall_delivery(struct alerts *alerts, const struct delivery *delivery);

/* Restores an alert from before a restart. It keeps firing, and is not announced again. If its rule
 * has gone, it ends. */
void alerts_recall(struct alerts *alerts, const struct alert_memory *memory);

/* Ends the restored alerts of a host that has not returned, in any cluster if that is empty.
 * Returns whether there were any. */
bool alerts_forget(struct alerts *alerts, const char *cluster, const char *host);
