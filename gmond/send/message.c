#include "send/message.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "ganglia/datagram/datagram.h"

enum { WIRE_NAME_SIZE = 2 * MODEL_NAME_SIZE };

struct extra_list {
    struct extra items[METADATA_MOST_EXTRAS];
    size_t count; /* goes on past those that fit */
};

struct speaker speaker_of(const struct config *config)
{
    struct speaker speaker = {.spoof = config->spoof, .most_bytes = config->longest_datagram};

    gethostname(speaker.name, sizeof speaker.name);
    return speaker;
}

/* Receivers show the name of a spoofed metric up to its colon, which is how SPOOF_NAME renames. */
static struct datagram header(const struct speaker *speaker,
                              const struct metric_description *description,
                              char room[WIRE_NAME_SIZE])
{
    const char *spoof = description->spoof ? description->spoof : speaker->spoof;
    struct datagram datagram = {
        .host = spoof ? spoof : speaker->name, .spoofed = spoof != NULL, .name = description->name};

    for (size_t i = 0; description->spoof && i < description->extra_count; i++) {
        if (strcasecmp(description->extras[i].name, "SPOOF_NAME") == 0) {
            snprintf(room, WIRE_NAME_SIZE, "%s:%s", description->extras[i].value,
                     description->name);
            datagram.name = room;
        }
    }
    return datagram;
}

static int encode(const struct speaker *speaker, const struct datagram *datagram, struct pack *out,
                  struct error *error)
{
    pack_reset(out);
    datagram_encode(datagram, out);
    if (out->failed)
        return error_no_memory(error);
    if (out->size > speaker->most_bytes)
        return error_set(error, EMSGSIZE,
                         "the metric %.64s does not fit in max_udp_msg_len, %zu bytes",
                         datagram->name, speaker->most_bytes);
    return 0;
}

static void add_extra(struct extra_list *list, const char *name, const char *value)
{
    if (value && value[0] && list->count++ < METADATA_MOST_EXTRAS)
        list->items[list->count - 1] = (struct extra){name, value};
}

static int describe(const struct speaker *speaker, const struct metric_description *description,
                    const char *summary, struct pack *out, struct error *error)
{
    char name[WIRE_NAME_SIZE], groups[DATAGRAM_MOST_BYTES];
    struct datagram datagram = header(speaker, description, name);
    struct extra_list extras = {0};

    add_extra(&extras, "SPOOF_HOST", description->spoof);
    add_extra(&extras, "TITLE", description->title);
    add_extra(&extras, "DESC", summary);
    snprintf(groups, sizeof groups, "%s", description->groups ? description->groups : "");
    for (char *rest = groups, *group; (group = strsep(&rest, ","));)
        add_extra(&extras, "GROUP", group + strspn(group, " "));
    for (size_t i = 0; i < description->extra_count; i++)
        add_extra(&extras, description->extras[i].name, description->extras[i].value);
    if (extras.count > METADATA_MOST_EXTRAS)
        return error_set(error, E2BIG, "the metric %.64s has over %d groups and other extras",
                         description->name, METADATA_MOST_EXTRAS);

    datagram.kind = DATAGRAM_METADATA;
    datagram.metadata = (struct metadata){.name = datagram.name,
                                          .units = description->units ? description->units : "",
                                          .type = description->type,
                                          .slope = description->slope,
                                          .tmax = description->tmax,
                                          .dmax = description->dmax,
                                          .extra_count = extras.count,
                                          .extras = extras.items};
    return encode(speaker, &datagram, out, error);
}

int message_describe(const struct speaker *speaker, const struct metric_description *description,
                     struct pack *out, struct error *error)
{
    if (describe(speaker, description, description->summary, out, NULL) == 0)
        return 0;
    return describe(speaker, description, NULL, out, error);
}

/* A total that stayed at the top of its range would be charted as a rate of 0 for good. Receivers
 * expect one of 32 bits to wrap. */
static double number_to_send(const struct metric_description *description, double number)
{
    bool wraps = description->type == METRIC_UINT32 && metric_is_counter(description);

    return wraps ? fmod(number, UINT32_MAX + 1.0) : number;
}

int message_report(const struct speaker *speaker, const struct metric_description *description,
                   const struct reading *reading, struct pack *out, struct error *error)
{
    char name[WIRE_NAME_SIZE];
    struct datagram datagram = header(speaker, description, name);

    datagram.kind = DATAGRAM_VALUE;
    if (reading->kind == READING_TEXT)
        datagram.value = (struct value){VALUE_STRING, "%s", .text = reading->text};
    else if (description->type == METRIC_STRING)
        datagram.value = (struct value){VALUE_STRING, "%s", .text = ""};
    else
        datagram.value = (struct value){value_kind_of(description->type), description->format,
                                        .number = number_to_send(description, reading->number)};
    return encode(speaker, &datagram, out, error);
}
