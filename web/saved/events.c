#include "saved/events.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "base/json.h"
#include "saved/saved.h"
#include "select/pattern.h"

/* A pattern that cannot be read takes no host. */
static bool is_about(const json_t *event, const char *host)
{
    struct pattern *pattern = pattern_with_case("", json_get_text(event, "host_regex"), NULL);

    pattern_begin_host(pattern);
    const bool matches = pattern && pattern_match(pattern, host, NULL) > 0;
    pattern_destroy(pattern);
    return matches;
}

/* JSON's null if the query does not take it. */
static json_t *as_note(const json_t *event, const struct annotation_query *query)
{
    const char *cluster = json_get_text(event, "cluster");
    const char *description = json_get_text(event, "description");
    const double start = saved_number(event, "start_time", NAN);
    char text[4096];
    const struct annotation note = {.kind = ANNOTATION_NOTE,
                                    .start = start,
                                    .end = fmax(saved_number(event, "end_time", start), start),
                                    .value = NAN,
                                    .name = "",
                                    .metric = "",
                                    .cluster = strcmp(cluster, "*") == 0 ? "" : cluster,
                                    .hosts = "",
                                    .text = text,
                                    .user = ""};

    if (!(note.start < query->end && note.end >= query->start) ||
        (*query->cluster && *note.cluster && strcmp(query->cluster, note.cluster) != 0) ||
        (*query->host && !is_about(event, query->host)))
        return json_null();
    snprintf(text, sizeof text, "%s%s%s", json_get_text(event, "summary"), *description ? ": " : "",
             description);
    return json_merge(annotation_json(&note),
                      json_pack("{ss}", "host_regex", json_get_text(event, "host_regex")));
}

struct entry {
    double start;
    size_t place;
    json_t *annotation;
};

static int newest_first(const void *a, const void *b)
{
    const struct entry *one = a, *other = b;

    if (one->start != other->start)
        return one->start < other->start ? 1 : -1;
    return one->place < other->place ? -1 : 1;
}

static json_t *keep_newest(const json_t *annotations, size_t limit)
{
    ARRAY(struct entry) entries = {0};
    json_t *kept = array_extend(&entries, json_array_size(annotations)) < 0 ? NULL : json_array();

    for (size_t i = 0; i < entries.count; i++) {
        json_t *annotation = json_array_get(annotations, i);

        entries.items[i] = (struct entry){json_get_number(annotation, "start"), i, annotation};
    }
    array_sort(&entries, newest_first);
    for (size_t i = 0; i < entries.count && i < limit; i++)
        json_append(&kept, json_incref(entries.items[i].annotation));
    array_release(&entries);
    return kept;
}

int events_merge(json_t *listing, const json_t *events, const struct annotation_query *query)
{
    json_t *annotations = json_object_get(listing, "annotations");
    double total = json_get_number(listing, "total");

    for (size_t i = 0; i < json_array_size(events); i++) {
        json_t *note = as_note(json_array_get(events, i), query);

        if (json_is_null(note))
            continue;
        if (json_array_append_new(annotations, note) < 0)
            return -1;
        total++;
    }
    return json_object_set_new(listing, "total", json_of_number(total)) |
           json_object_set_new(listing, "annotations", keep_newest(annotations, query->limit));
}

void events_add_notes(json_t **events, const json_t *listing)
{
    const json_t *notes = json_object_get(listing, "annotations");

    for (size_t i = json_array_size(notes); i-- > 0;) {
        const json_t *note = json_array_get(notes, i);
        const char *cluster = json_get_text(note, "cluster");
        const double start = json_get_number(note, "start"), end = json_get_number(note, "end");
        /* A host list is no pattern, so it goes in the description. */
        json_t *event =
            json_pack("{so so ss ss ss ss ss}", "event_id",
                      json_sprintf("vagus%.0f", json_get_number(note, "id")), "start_time",
                      json_of_number(floor(start)), "summary", json_get_text(note, "text"), "grid",
                      "*", "cluster", *cluster ? cluster : "*", "host_regex", ".*", "description",
                      json_get_text(note, "hosts"));

        if (end > start)
            event = json_merge(event, json_pack("{so}", "end_time", json_of_number(ceil(end))));
        json_append(events, event);
    }
}
