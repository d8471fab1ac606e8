#include "metric/metric.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void *source_allocate(size_t size, const char *module,
                      const struct metric_description *descriptions, size_t count)
{
    struct source *source = calloc(1, size + count * sizeof(struct metric));

    if (!source)
        return NULL;
    source->module = module;
    source->metrics = (struct metric *)((char *)source + size);
    source->count = count;
    for (size_t i = 0; i < count; i++)
        source->metrics[i].description = &descriptions[i];
    return source;
}

bool source_has_metric(const struct source *source, const char *name)
{
    for (size_t i = 0; i < source->count && !source->has_families; i++) {
        if (strcmp(source->metrics[i].description->name, name) == 0)
            return true;
    }
    return false;
}

void source_refreshed(struct source *source)
{
    if (source->listener.refreshed)
        source->listener.refreshed(source->listener.context, source);
}

void source_add_member(struct source *source, struct metric *member,
                       const struct metric_description *description)
{
    if (source->listener.added)
        source->listener.added(source->listener.context, source, member, description);
}

void source_remove_member(struct source *source, struct metric *member)
{
    if (source->listener.removed)
        source->listener.removed(source->listener.context, member);
}

void source_forget_readings(struct source *source)
{
    for (size_t i = 0; i < source->count; i++)
        source->metrics[i].reading.kind = READING_NONE;
}

void metric_set_number(struct metric *metric, double number)
{
    metric->reading = (struct reading){.kind = isfinite(number) ? READING_NUMBER : READING_NONE,
                                       .number = number};
}

void metric_set_text(struct metric *metric, const char *text)
{
    metric->reading = (struct reading){.kind = text ? READING_TEXT : READING_NONE, .text = text};
}

void metric_set_ratio(struct metric *metric, double total, double per)
{
    metric->reading = (struct reading){
        .kind = isfinite(total) ? READING_RATIO : READING_NONE, .number = total, .per = per};
}

enum { OWN_TEXTS = 7, MOST_TEXTS = OWN_TEXTS + 2 * METADATA_MOST_EXTRAS };

/* Lists where a description keeps its strings, of which any may be NULL. */
static size_t list_texts(const struct metric_description *description,
                         const char *const *texts[MOST_TEXTS])
{
    const char *const *own[OWN_TEXTS] = {
        &description->name,  &description->format,  &description->units, &description->groups,
        &description->title, &description->summary, &description->spoof,
    };
    size_t count = OWN_TEXTS;

    memcpy(texts, own, sizeof own);
    for (size_t i = 0; i < description->extra_count; i++) {
        texts[count++] = &description->extras[i].name;
        texts[count++] = &description->extras[i].value;
    }
    return count;
}

struct metric_description *metric_description_copy(const struct metric_description *description)
{
    const char *const *texts[MOST_TEXTS];
    size_t count = list_texts(description, texts);
    size_t size = sizeof *description + description->extra_count * sizeof(struct extra);

    for (size_t i = 0; i < count; i++)
        size += *texts[i] ? strlen(*texts[i]) + 1 : 0;

    struct metric_description *copy = malloc(size);
    if (!copy)
        return NULL;

    struct extra *extras = (struct extra *)(copy + 1);
    *copy = *description;
    copy->extras = extras;
    for (size_t i = 0; i < description->extra_count; i++)
        extras[i] = description->extras[i];

    char *room = (char *)(extras + description->extra_count);
    count = list_texts(copy, texts);
    for (size_t i = 0; i < count; i++) {
        const char *original = *texts[i];

        if (original) {
            *(const char **)texts[i] = room;
            room = stpcpy(room, original) + 1;
        }
    }
    return copy;
}

bool metric_description_equal(const struct metric_description *left,
                              const struct metric_description *right)
{
    const char *const *lefts[MOST_TEXTS], *const *rights[MOST_TEXTS];
    size_t count = list_texts(left, lefts);

    if (count != list_texts(right, rights) || left->type != right->type ||
        left->slope != right->slope || left->tmax != right->tmax || left->dmax != right->dmax)
        return false;
    for (size_t i = 0; i < count; i++) {
        const char *one = *lefts[i], *other = *rights[i];

        if (one && other ? strcmp(one, other) != 0 : one != other)
            return false;
    }
    return true;
}

bool metric_is_counter(const struct metric_description *description)
{
    return description->slope == SLOPE_POSITIVE || description->slope == SLOPE_DERIVATIVE;
}
