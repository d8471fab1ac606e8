#include "ganglia/xml/elements.h"

#include <errno.h>
#include <string.h>

#include "ganglia/xml/text.h"

enum { ATTRIBUTE_FIELDS = 5, NAME_FIELD = 0, VALUE_FIELD = 3, VALUE_END_FIELD = 4 };

#define CALL(elements, handler, ...)                                         \
    do {                                                                     \
        if ((elements)->handlers->handler)                                   \
            (elements)->handlers->handler((elements)->context, __VA_ARGS__); \
    } while (0)

struct tag {
    struct elements *elements;
    const uint8_t **attributes;
    int count;
    int expected; /* Ganglia keeps one order, so the search starts after the last find */
    bool overflowed;
};

static const uint8_t **find(struct tag *tag, const char *name)
{
    for (int tried = 0; tried < tag->count; tried++) {
        if (tag->expected == tag->count)
            tag->expected = 0;

        const uint8_t **attribute = tag->attributes + ATTRIBUTE_FIELDS * tag->expected++;
        if (strcmp((const char *)attribute[NAME_FIELD], name) == 0)
            return attribute;
    }
    return NULL;
}

static const char *text_of(struct tag *tag, const char *name)
{
    struct elements *elements = tag->elements;
    const uint8_t **attribute = find(tag, name);
    char *text = elements->text + elements->text_size;

    if (!attribute)
        return "";
    if ((size_t)(attribute[VALUE_END_FIELD] - attribute[VALUE_FIELD]) >=
        sizeof elements->text - elements->text_size) {
        tag->overflowed = true;
        return "";
    }
    elements->text_size +=
        (size_t)(text_restore(attribute[VALUE_FIELD], attribute[VALUE_END_FIELD], text) - text);
    return text;
}

/* The leading digits, so 0 for a negative age. */
static uint32_t number_of(struct tag *tag, const char *name)
{
    const uint8_t **attribute = find(tag, name);
    uint64_t number = 0;

    if (!attribute)
        return 0;
    for (const uint8_t *digit = attribute[VALUE_FIELD];
         digit < attribute[VALUE_END_FIELD] && *digit >= '0' && *digit <= '9'; digit++)
        if ((number = number * 10 + (uint64_t)(*digit - '0')) > UINT32_MAX)
            return UINT32_MAX;
    return (uint32_t)number;
}

static void read_group(struct tag *tag, bool is_grid)
{
    struct xml_group group = {.is_grid = is_grid, .name = text_of(tag, "NAME")};

    group.localtime = tag->elements->localtime = number_of(tag, "LOCALTIME");
    group.owner = text_of(tag, "OWNER");
    group.latlong = text_of(tag, "LATLONG");
    group.url = text_of(tag, is_grid ? "AUTHORITY" : "URL");
    CALL(tag->elements, group_begins, &group);
}

static void read_host(struct tag *tag)
{
    struct xml_host host = {.name = text_of(tag, "NAME")};
    uint32_t localtime = tag->elements->localtime;

    host.address = text_of(tag, "IP");
    host.tags = text_of(tag, "TAGS");

    uint32_t reported = number_of(tag, "REPORTED");
    host.age = number_of(tag, "TN");
    if (!find(tag, "TN") && reported > 0 && reported < localtime)
        host.age = localtime - reported;
    host.tmax = number_of(tag, "TMAX");
    host.dmax = number_of(tag, "DMAX");
    host.location = text_of(tag, "LOCATION");
    host.started = number_of(tag, "GMOND_STARTED");
    CALL(tag->elements, host, &host);
}

static void read_metric(struct tag *tag, bool is_sum)
{
    struct xml_metric *metric = &tag->elements->metric;
    struct metadata *metadata = &metric->metadata;

    *metric = (struct xml_metric){.metadata.extras = tag->elements->extras};
    tag->elements->metric_count++;
    metadata->name = text_of(tag, "NAME");
    metric->value = text_of(tag, is_sum ? "SUM" : "VAL");
    if (is_sum)
        metric->hosts = number_of(tag, "NUM");
    if (metric_type_parse(text_of(tag, "TYPE"), &metadata->type) < 0)
        metadata->type = is_sum ? METRIC_DOUBLE : METRIC_STRING;
    metadata->units = text_of(tag, "UNITS");
    metric->age = number_of(tag, "TN");
    metadata->tmax = number_of(tag, "TMAX");
    metadata->dmax = number_of(tag, "DMAX");
    if (metric_slope_parse(text_of(tag, "SLOPE"), &metadata->slope) < 0)
        metadata->slope = SLOPE_UNSPECIFIED;
    metric->exact = metadata_is_total(metadata) ? text_of(tag, "EXACT") : "";
}

/* The XML has them in the reverse of their order on the wire, so they fill the array from its end.
 */
static void read_extra(struct tag *tag)
{
    struct metadata *metadata = &tag->elements->metric.metadata;
    struct extra extra = {.name = text_of(tag, "NAME")};

    extra.value = text_of(tag, "VAL");
    if (tag->overflowed || metadata->extra_count == METADATA_MOST_EXTRAS)
        return;

    struct extra *place = tag->elements->extras + METADATA_MOST_EXTRAS - ++metadata->extra_count;
    if (metadata->extra_count > 1 && metadata->extras != place + 1) /* those so far were recalled */
        memcpy(place + 1, metadata->extras, (metadata->extra_count - 1) * sizeof *place);
    *place = extra;
    metadata->extras = place;
}

static enum element identify(const char *name, enum element parent)
{
#define IN(parent) (1U << ELEMENT_##parent)
    static const struct {
        const char *name;
        enum element element;
        unsigned parents;
    } known[] = {
        {"EXTRA_ELEMENT", ELEMENT_EXTRA, IN(EXTRA_DATA)},
        {"EXTRA_DATA", ELEMENT_EXTRA_DATA, IN(METRIC) | IN(METRICS)},
        {"METRIC", ELEMENT_METRIC, IN(HOST)},
        {"HOST", ELEMENT_HOST, IN(ROOT) | IN(CLUSTER)},
        {"METRICS", ELEMENT_METRICS, IN(GRID) | IN(CLUSTER)},
        {"HOSTS", ELEMENT_HOSTS, IN(GRID) | IN(CLUSTER)},
        {"CLUSTER", ELEMENT_CLUSTER, IN(ROOT) | IN(GRID)},
        {"GRID", ELEMENT_GRID, IN(ROOT) | IN(GRID)},
        {"GANGLIA_XML", ELEMENT_ROOT, IN(DOCUMENT)},
    };
#undef IN

    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        if (known[i].parents & 1U << parent && strcmp(known[i].name, name) == 0)
            return known[i].element;
    return ELEMENT_UNKNOWN;
}

int elements_open(struct elements *elements, const char *name, int attribute_count,
                  const uint8_t **attributes, struct error *error)
{
    struct tag tag = {.elements = elements, .attributes = attributes, .count = attribute_count};
    enum element parent = elements->depth ? elements->open[elements->depth - 1] : ELEMENT_DOCUMENT;
    enum element element = identify(name, parent);

    if (parent == ELEMENT_DOCUMENT && element != ELEMENT_ROOT)
        return error_set(error, EBADMSG, "<%.40s> is not Ganglia's XML", name);
    if (elements->depth == XML_MOST_DEPTH)
        return error_set(error, EBADMSG, "elements nest over %d deep", XML_MOST_DEPTH);
    if (element != ELEMENT_UNKNOWN && element != ELEMENT_EXTRA_DATA && element != ELEMENT_EXTRA)
        elements->text_size = 0;

    if (element == ELEMENT_EXTRA) {
        read_extra(&tag);
    } else if (element == ELEMENT_METRIC || element == ELEMENT_METRICS) {
        read_metric(&tag, element == ELEMENT_METRICS);
        element = tag.overflowed ? ELEMENT_UNKNOWN : element;
    } else if (element == ELEMENT_HOST) {
        read_host(&tag);
    } else if (element == ELEMENT_HOSTS) {
        uint32_t up = number_of(&tag, "UP");

        CALL(elements, host_counts, up, number_of(&tag, "DOWN"));
    } else if (element == ELEMENT_GRID || element == ELEMENT_CLUSTER) {
        read_group(&tag, element == ELEMENT_GRID);
    }
    elements->open[elements->depth++] = element;
    return 0;
}

void elements_close(struct elements *elements)
{
    enum element element = elements->open[--elements->depth];

    if (element == ELEMENT_METRIC)
        CALL(elements, metric, &elements->metric);
    else if (element == ELEMENT_METRICS)
        CALL(elements, sum, &elements->metric);
    else if (element == ELEMENT_ROOT)
        elements->complete = true;
    else if ((element == ELEMENT_GRID || element == ELEMENT_CLUSTER) &&
             elements->handlers->group_ends)
        elements->handlers->group_ends(elements->context);
}

bool elements_is_in_metric(const struct elements *elements)
{
    enum element innermost =
        elements->depth ? elements->open[elements->depth - 1] : ELEMENT_DOCUMENT;

    return innermost == ELEMENT_METRIC || innermost == ELEMENT_METRICS;
}
