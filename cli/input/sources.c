#include "input/sources.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "base/string_list.h"

void sources_release(struct sources *sources)
{
    for (size_t i = 0; i < sources->count; i++) {
        pack_release(&sources->all[i].items);
        free(sources->all[i].heading);
    }
    records_close(sources->stream);
}

bool sources_is_separator(const char *word)
{
    size_t colons = strspn(word, ":");

    return (colons == 3 || colons == 4) && (!word[colons] || strcmp(word + colons, "+") == 0);
}

static int add_source(struct sources *sources, const char *path, bool linked, struct error *error)
{
    if (sources->count == MOST_SOURCES)
        return error_set(error, E2BIG, "a job takes at most %d lists of arguments", MOST_SOURCES);
    if (linked && sources->count == 0)
        return error_set(error, EINVAL,
                         "a list after + pairs up with one before it; there is none");
    sources->all[sources->count++] = (struct source){.path = path, .linked = linked};
    return 0;
}

int sources_add_file(struct sources *sources, const char *path, struct error *error)
{
    return add_source(sources, path, false, error);
}

static void add_item(struct source *source, const char *item)
{
    string_list_add(&source->items, item);
    source->count++;
}

static int add_section(struct sources *sources, const char *separator, char *const *words,
                       int count, struct error *error)
{
    bool linked = strchr(separator, '+');

    if (strspn(separator, ":") == 3) {
        if (add_source(sources, NULL, linked, error) < 0)
            return -1;
        for (int i = 0; i < count; i++)
            add_item(&sources->all[sources->count - 1], words[i]);
        return 0;
    }
    if (count == 0)
        return error_set(error, EINVAL, "%s needs a file after it", separator);
    for (int i = 0; i < count; i++)
        if (add_source(sources, words[i], linked, error) < 0)
            return -1;
    return 0;
}

int sources_add_words(struct sources *sources, char *const *words, int count, struct error *error)
{
    for (int start = 0, end; start < count; start = end) {
        for (end = start + 1; end < count && !sources_is_separator(words[end]);)
            end++;
        if (add_section(sources, words[start], words + start + 1, end - start - 1, error) < 0)
            return -1;
    }
    return 0;
}

static enum input_status await_record(struct source *source, struct records *records,
                                      const char **record, struct error *error)
{
    enum input_status status;

    while ((status = records_next(records, record, error)) == INPUT_WAITING)
        poll(&(struct pollfd){records_descriptor(records), POLLIN, 0}, 1, -1);
    source->separator = records_separator(records);
    return status;
}

static int hold(struct source *source, struct records *records, struct error *error)
{
    enum input_status status;
    const char *record;

    while ((status = await_record(source, records, &record, error)) == INPUT_READY)
        add_item(source, record);
    records_close(records);
    return status == INPUT_FAILED ? -1 : 0;
}

static int read_file(struct sources *sources, size_t index, struct sources_reading reading,
                     struct error *error)
{
    struct source *source = &sources->all[index];
    struct records *records = records_open(source->path, reading.format, error);
    uint64_t count;

    if (!records)
        return -1;

    bool counted = records_are_counted(records, &count);
    bool paired = sources->count > 1 && sources->all[1].linked;
    if (index > 0 || paired || (reading.hold_pipes && !counted))
        return hold(source, records, error);
    sources->stream = records;
    source->count = count;
    return 0;
}

/* `stream` is NULL for a list that is held. */
static int take_heading(struct source *source, struct records *stream, struct error *error)
{
    struct pack *items = &source->items;
    const char *first = source->count > 0 && !stream ? (const char *)items->data : "";
    enum input_status status = stream ? await_record(source, stream, &first, error) : INPUT_READY;

    if (status == INPUT_FAILED)
        return -1;
    source->heading = strdup(status == INPUT_READY ? first : "");
    if (!source->heading)
        return error_no_memory(error);
    if (source->count > 0 && !stream) {
        size_t size = strlen(first) + 1;

        items->size -= size;
        memmove(items->data, items->data + size, items->size);
    }
    source->count -= source->count > 0;
    return 0;
}

static double count_combinations(struct sources *sources, bool link_all)
{
    struct source *leader = sources->all;
    double combinations = 1;

    for (size_t i = 0; i < sources->count; i++) {
        struct source *source = &sources->all[i];

        if (!source->linked)
            leader = source;
        if (!source->linked || (source->count > leader->length) == link_all)
            leader->length = source->count;
        sources->ended |= source->count == 0 && (i > 0 || !sources->stream);
    }
    for (size_t i = 0; i < sources->count; i++)
        if (!sources->all[i].linked)
            combinations *= (double)sources->all[i].length;
    return sources->ended ? 0 : combinations;
}

int sources_open(struct sources *sources, struct sources_reading reading, double *combinations,
                 struct error *error)
{
    for (size_t i = 1; i < sources->count; i++)
        sources->all[i].linked |= reading.link_all;
    for (size_t i = 0; i < sources->count; i++) {
        struct source *source = &sources->all[i];

        source->separator = reading.format.separator;
        if (source->path && read_file(sources, i, reading, error) < 0)
            return -1;
        if (source->items.failed)
            return error_no_memory(error);
        if (reading.has_headings &&
            take_heading(source, i == 0 ? sources->stream : NULL, error) < 0)
            return -1;
    }
    *combinations = count_combinations(sources, reading.link_all);
    return 0;
}

const char *sources_item(const struct sources *sources, size_t source)
{
    if (source == 0 && sources->stream)
        return sources->streamed;
    return (const char *)sources->all[source].items.data + sources->all[source].offset;
}

/* Turns the held lists like an odometer. Returns false when that brings them all to the start. */
static bool turn(struct sources *sources)
{
    size_t first_held = sources->stream ? 1 : 0;

    for (size_t end = sources->count, start; end > first_held; end = start) {
        for (start = end - 1; sources->all[start].linked;)
            start--;

        struct source *leader = &sources->all[start];
        leader->position = (leader->position + 1) % leader->length;
        for (size_t i = start; i < end; i++) {
            struct source *source = &sources->all[i];

            source->offset += strlen(sources_item(sources, i)) + 1;
            if (leader->position == 0 || source->offset == source->items.size)
                source->offset = 0;
        }
        if (leader->position > 0)
            return true;
    }
    return false;
}

enum input_status sources_next(struct sources *sources, struct error *error)
{
    if (sources->midway) {
        sources->midway = turn(sources);
        sources->ended = !sources->midway && !sources->stream;
    }
    if (sources->ended)
        return INPUT_ENDED;
    if (sources->midway)
        return INPUT_READY;

    enum input_status status =
        sources->stream ? records_next(sources->stream, &sources->streamed, error) : INPUT_READY;
    sources->midway = status == INPUT_READY;
    if (sources->stream)
        sources->all[0].separator = records_separator(sources->stream);
    return status;
}
