#include "annotations/annotations.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/host_list.h"
#include "base/log.h"
#include "ganglia/model/roster.h"
#include "snapshot/snapshot.h"

enum { FILE_VERSION = 1, RECORD_COUNTERS = 255 };
enum { MOST_OF_A_KIND = 10000, MOST_SILENCES = 1000, LONGEST_TEXT = 4096 };

struct entry {
    struct annotation annotation;
    struct pack record; /* holds its texts */
    struct pack hosts;
    /* Those of a silence again, since each of thousands of alerts is looked up among them. */
    ARRAY(const char *) sorted_names;
    struct pack patterns;
    struct entry *prev, *next;
};

struct annotations {
    struct entry *entries[ANNOTATION_KINDS]; /* in the order of their adding */
    size_t counts[ANNOTATION_KINDS];
    uint32_t last_id;
    double dropped_before;
    struct snapshot *snapshot; /* may be NULL */
};

/* ---- Records ---- */

static void pack_annotation(struct pack *out, const struct annotation *annotation)
{
    pack_u32(out, annotation->id);
    pack_double(out, annotation->start);
    pack_double(out, annotation->end);
    pack_double(out, annotation->value);
    pack_string(out, annotation->name);
    pack_string(out, annotation->metric);
    pack_string(out, annotation->cluster);
    pack_string(out, annotation->hosts);
    pack_string(out, annotation->text);
    pack_string(out, annotation->user);
}

static int unpack_annotation(struct unpack in, struct annotation *annotation)
{
    annotation->id = unpack_u32(&in);
    annotation->start = snapshot_unpack_time(&in);
    annotation->end = snapshot_unpack_time(&in);
    annotation->value = unpack_double(&in);
    annotation->name = unpack_string(&in);
    annotation->metric = unpack_string(&in);
    annotation->cluster = unpack_string(&in);
    annotation->hosts = unpack_string(&in);
    annotation->text = unpack_string(&in);
    annotation->user = unpack_string(&in);
    return in.failed || !isfinite(annotation->start) ? -1 : 0;
}

static void free_entry(struct entry *entry)
{
    pack_release(&entry->record);
    pack_release(&entry->hosts);
    array_release(&entry->sorted_names);
    pack_release(&entry->patterns);
    free(entry);
}

static bool is_by_a_person(enum annotation_kind kind)
{
    return kind == ANNOTATION_NOTE || kind == ANNOTATION_SILENCE;
}

static int compare_names(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

static int expand_hosts(struct entry *entry, struct error *error)
{
    if (host_list_expand(entry->annotation.hosts, &entry->hosts, error) < 0)
        return -1;
    if (entry->annotation.kind != ANNOTATION_SILENCE)
        return 0;
    STRING_LIST_EACH (name, string_list_of(&entry->hosts)) {
        if (host_is_pattern(name))
            string_list_add(&entry->patterns, name);
        else if (array_push(&entry->sorted_names, name) < 0)
            return error_no_memory(error);
    }
    array_sort(&entry->sorted_names, compare_names);
    return entry->patterns.failed ? error_no_memory(error) : 0;
}

static int insert(struct annotations *annotations, const struct annotation *annotation,
                  struct error *error)
{
    enum annotation_kind kind = annotation->kind;
    struct entry *entry = calloc(1, sizeof *entry);

    if (!entry)
        return error_no_memory(error);
    entry->annotation.kind = kind;
    pack_annotation(&entry->record, annotation);
    if (unpack_annotation(unpack_from(entry->record.data, entry->record.size), &entry->annotation) <
        0) {
        error_no_memory(error);
    } else if (!is_by_a_person(kind) || !*entry->annotation.hosts ||
               expand_hosts(entry, error) == 0) {
        DL_APPEND(annotations->entries[kind], entry);
        annotations->counts[kind]++;
        return 0;
    }
    free_entry(entry);
    return -1;
}

static void remove_entry(struct annotations *annotations, enum annotation_kind kind,
                         struct entry *entry)
{
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it is in that list
    DL_DELETE(annotations->entries[kind], entry);
    annotations->counts[kind]--;
    free_entry(entry);
}

static int take_record(void *context, uint8_t kind, struct unpack body)
{
    struct annotations *annotations = context;
    struct annotation annotation = {.kind = kind};

    if (kind == RECORD_COUNTERS) {
        annotations->last_id = unpack_u32(&body);
        annotations->dropped_before = snapshot_unpack_time(&body);
    } else if (kind < ANNOTATION_KINDS && unpack_annotation(body, &annotation) == 0) {
        insert(annotations, &annotation, NULL);
    }
    return 0;
}

static void describe(void *context, struct snapshot *snapshot)
{
    const struct annotations *annotations = context;
    struct pack *counters = snapshot_record(snapshot);

    pack_u32(counters, annotations->last_id);
    pack_double(counters, annotations->dropped_before);
    snapshot_add(snapshot, RECORD_COUNTERS);
    for (int kind = 0; kind < ANNOTATION_KINDS; kind++) {
        for (const struct entry *entry = annotations->entries[kind]; entry; entry = entry->next) {
            pack_annotation(snapshot_record(snapshot), &entry->annotation);
            snapshot_add(snapshot, (uint8_t)kind);
        }
    }
}

/* ---- Changing ---- */

static int make_room(struct annotations *annotations, enum annotation_kind kind,
                     struct error *error)
{
    size_t most = kind == ANNOTATION_SILENCE ? MOST_SILENCES : MOST_OF_A_KIND;
    struct entry *entry = annotations->entries[kind];
    double now = clock_wall();

    if (annotations->counts[kind] < most)
        return 0;
    while (entry && !(entry->annotation.end <= now))
        entry = entry->next;
    /* Notes are never dropped to make room. Only a person removes them. */
    if (!entry || kind == ANNOTATION_NOTE)
        return error_set(error, ENOSPC, "there are %zu %ss already; remove some", most,
                         annotation_kind_name(kind));
    annotations->dropped_before = fmax(annotations->dropped_before, entry->annotation.end);
    remove_entry(annotations, kind, entry);
    return 0;
}

static int check_length(const struct annotation *annotation, struct error *error)
{
    const char *texts[] = {annotation->name,  annotation->metric, annotation->cluster,
                           annotation->hosts, annotation->text,   annotation->user};

    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        if (texts[i] && strlen(texts[i]) > LONGEST_TEXT)
            return error_set(error, E2BIG, "each text of a %s may have %d bytes",
                             annotation_kind_name(annotation->kind), LONGEST_TEXT);
    return 0;
}

uint32_t annotations_add(struct annotations *annotations, const struct annotation *annotation,
                         struct error *error)
{
    struct annotation numbered = *annotation;

    numbered.id = annotations->last_id + 1;
    if (check_length(annotation, error) < 0 ||
        make_room(annotations, annotation->kind, error) < 0 ||
        insert(annotations, &numbered, error) < 0)
        return 0;
    snapshot_note_change(annotations->snapshot, is_by_a_person(annotation->kind));
    return ++annotations->last_id;
}

int annotations_withdraw(struct annotations *annotations, enum annotation_kind kind, uint32_t id,
                         struct error *error)
{
    struct entry *entry;
    double now = clock_wall();

    DL_SEARCH_SCALAR(annotations->entries[kind], entry, annotation.id, id);
    if (!entry)
        return error_set(error, ENOENT, "there is no %s %u", annotation_kind_name(kind), id);
    if (kind == ANNOTATION_SILENCE && entry->annotation.start <= now)
        entry->annotation.end = fmin(entry->annotation.end, now);
    else
        remove_entry(annotations, kind, entry);
    snapshot_note_change(annotations->snapshot, true);
    return 0;
}

void annotations_set_drained(struct annotations *annotations, const char *cluster,
                             struct string_list drained)
{
    struct roster reasons = {0};
    double now = clock_wall();
    bool found;

    STRING_LIST_EACH_PAIR (node, why, drained)
        roster_insert(&reasons, roster_position(&reasons, node, &found), node, (void *)why);
    for (struct entry *entry = annotations->entries[ANNOTATION_DRAIN]; entry; entry = entry->next) {
        struct annotation *drain = &entry->annotation;

        if (!isnan(drain->end) || strcmp(drain->cluster, cluster) != 0)
            continue;

        const char *reason = roster_find(&reasons, drain->hosts);
        if (reason && strcmp(reason, drain->text) == 0) {
            roster_remove(&reasons, drain->hosts);
        } else {
            drain->end = now;
            snapshot_note_change(annotations->snapshot, false);
        }
    }
    for (size_t i = 0; i < reasons.count; i++)
        annotations_add(annotations,
                        &(struct annotation){.kind = ANNOTATION_DRAIN,
                                             .start = now,
                                             .end = NAN,
                                             .value = NAN,
                                             .cluster = cluster,
                                             .hosts = reasons.entries[i].name,
                                             .text = reasons.entries[i].item},
                        NULL);
    free(reasons.entries);
}

/* ---- Asking ---- */

static bool fits(const char *pattern, const char *text)
{
    return !*pattern || fnmatch(pattern, text ? text : "", 0) == 0;
}

static bool covers(const struct entry *silence, const char *host)
{
    return !*silence->annotation.hosts ||
           (silence->sorted_names.count > 0 &&
            bsearch(&host, silence->sorted_names.items, silence->sorted_names.count, sizeof host,
                    compare_names)) ||
           host_list_has(string_list_of(&silence->patterns), host);
}

uint32_t annotations_silence_of(const struct annotations *annotations,
                                const struct view_alert *alert)
{
    const struct entry *entry;
    double now = clock_wall();

    DL_FOREACH (annotations->entries[ANNOTATION_SILENCE], entry) {
        const struct annotation *silence = &entry->annotation;

        if (silence->start <= now && now < silence->end && fits(silence->name, alert->name) &&
            fits(silence->metric, alert->metric) &&
            (!*silence->cluster || strcmp(silence->cluster, alert->cluster) == 0) &&
            covers(entry, alert->host))
            return silence->id;
    }
    return 0;
}

double annotations_next_silence_change(const struct annotations *annotations)
{
    const struct entry *entry;
    double now = clock_wall(), next = INFINITY;

    DL_FOREACH (annotations->entries[ANNOTATION_SILENCE], entry) {
        const struct annotation *silence = &entry->annotation;

        if (silence->end > now)
            next = fmin(next, silence->start > now ? silence->start : silence->end);
    }
    return next;
}

void annotations_visit(const struct annotations *annotations, annotation_visitor *visit,
                       void *context)
{
    for (int kind = 0; kind < ANNOTATION_KINDS; kind++)
        for (const struct entry *entry = annotations->entries[kind]; entry; entry = entry->next)
            visit(context, &entry->annotation, string_list_of(&entry->hosts));
}

double annotations_dropped_before(const struct annotations *annotations)
{
    return annotations->dropped_before;
}

struct annotations *annotations_create(struct event_base *base, const char *folder)
{
    struct annotations *annotations = calloc(1, sizeof *annotations);
    const struct snapshot_settings settings = {folder, "logbook", FILE_VERSION, describe,
                                               .context = annotations};
    struct pack file = {0};
    struct error error;

    if (!annotations)
        return NULL;
    annotations->dropped_before = NAN;
    if (folder && !(annotations->snapshot = snapshot_create(base, &settings))) {
        free(annotations);
        return NULL;
    }
    if (folder && snapshot_read(annotations->snapshot, &file, take_record, &error) < 0) {
        log_warning("notes, silences and past alerts may be missing: %s", error.text);
        snapshot_set_aside(annotations->snapshot);
        snapshot_note_change(annotations->snapshot, true);
    }
    pack_release(&file);
    return annotations;
}

void annotations_destroy(struct annotations *annotations)
{
    struct entry *entry, *next;

    if (!annotations)
        return;
    snapshot_destroy(annotations->snapshot);
    for (int kind = 0; kind < ANNOTATION_KINDS; kind++)
        DL_FOREACH_SAFE (annotations->entries[kind], entry, next)
            free_entry(entry);
    free(annotations);
}
