/* What the files of the alerts share. Times are clock_monotonic's unless they say otherwise. */
#pragma once

#include "alerts/alerts.h"
#include "alerts/evaluator.h"
#include "base/hash.h"
#include "notify/notifier.h"

/* A rule that holds, or fires, for a host or for one of its series. */
struct watch {
    const struct alert_config *rule;
    struct subject *subject;
    bool is_firing; /* else its time has yet to pass */
    bool is_told;   /* to the notifier */
    bool is_outage;
    bool is_recalled; /* and has had no verdict since the restart */
    bool is_visited;  /* by the judging that is under way */
    uint32_t silence;
    double since;       /* when it first held; on the wall clock once it fires */
    double first_value; /* when it fired */
    double last_value;  /* the last that was known */
    double value;
    struct pack labels;
    struct watch *prev, *next; /* among those that fire */
    char metric[];
};

/* A host, as the alerts know it. It is in the `subject` of the host's presence. */
struct subject {
    UT_hash_handle hh;
    struct host *host;             /* NULL while it is only recalled */
    ARRAY(struct watch *) watches; /* by the rule's index, then by metric */
    uint64_t *applying, *unjudged; /* sets of rules, in one allocation */
    bool has_unjudged, is_settling;
    uint32_t judgings;
    double settled;              /* when the metrics of a host that has come up should be there */
    double due;                  /* when it next needs attention, if it is attended */
    struct subject *prev, *next; /* among the attended */
    const char *name;
    char cluster[]; /* and the name after it: the key */
};

/* Whether most of a cluster fell silent at about one time. */
struct outage {
    const struct cluster *cluster;
    double heard, reckoned;
    bool is_general;
};

struct alerts {
    struct alerts_settings settings;
    const struct config *config;
    struct evaluator *evaluator;
    uint64_t generation;
    struct notifier *notifier;

    struct subject *subjects, *attended;
    struct watch *firing;
    struct outage outage; /* the last that was asked about */
    struct event *review;
    double reviewed;

    struct event *patrol;
    double started, configured;
    double silences_change; /* on the wall clock */
    struct problem unmatched;
};

/* subjects.c: when each host is judged. */

struct subject *subject_named(struct alerts *alerts, const char *cluster, const char *name);
void subject_remove(struct alerts *alerts, struct subject *subject);

/* Schedules the host for evaluation by those of the given rules that apply to it. */
void subject_mark(struct alerts *alerts, struct subject *subject, const uint64_t *rules);

/* Works out which rules apply to the host, and has it judged by all of them. */
void subject_renew(struct alerts *alerts, struct host *host);

/* The callback of `review`. */
void subjects_review(int unused, short what, void *context);

/* watches.c: what becomes of a verdict. */

/* After evaluator_bind. */
void watches_judge(struct alerts *alerts, struct subject *subject, size_t rule);

/* Fires those whose time has passed. Returns when to ask again, or INFINITY. */
double watches_advance(struct alerts *alerts, struct subject *subject);

/* Hands the watches to the rules of `config`. With NULL, all are gone. */
void watches_move(struct alerts *alerts, struct subject *subject, const struct config *config);

/* Frees them without notifying anyone. */
void watches_release(struct subject *subject);

void watch_recall(struct alerts *alerts, struct subject *subject,
                  const struct alert_memory *memory);
void watch_apply_silences(struct alerts *alerts, struct watch *watch);
struct view_alert watch_describe(const struct watch *watch);
struct annotation watch_annotation(const struct watch *watch);
