#include "ganglia/xml/repeats.h"

#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

#define OPENING "<EXTRA_DATA>"
#define CLOSING "</EXTRA_DATA>"

enum { MOST_BYTES = 1 << 20 };

/* The element's bytes and the texts of the extras follow in the same allocation. */
struct repeat {
    UT_hash_handle hh;
    int line_ends;
    size_t extra_count;
    struct extra extras[];
};

/* Tags are far apart, so this is quicker than memmem. */
static const uint8_t *find_tag(const uint8_t *from, const uint8_t *end, const char *tag)
{
    size_t length = strlen(tag);

    for (; (from = memchr(from, '<', (size_t)(end - from))); from++)
        if ((size_t)(end - from) >= length && memcmp(from, tag, length) == 0)
            return from;
    return NULL;
}

size_t repeats_next(const uint8_t *bytes, size_t size, const uint8_t **start)
{
    const uint8_t *closing = (*start = find_tag(bytes, bytes + size, OPENING))
                                 ? find_tag(*start, bytes + size, CLOSING)
                                 : NULL;

    return closing ? (size_t)(closing - *start) + strlen(CLOSING) : 0;
}

int repeats_recall(const struct repeats *repeats, const uint8_t *element, size_t size,
                   struct metadata *metadata)
{
    const struct repeat *repeat;

    HASH_FIND(hh, repeats->table, element, size, repeat);
    if (!repeat)
        return -1;
    metadata->extras = repeat->extras;
    metadata->extra_count = repeat->extra_count;
    return repeat->line_ends;
}

static const char *put_text(char **room, const char *text)
{
    const char *copy = *room;

    *room = stpcpy(*room, text) + 1;
    return copy;
}

void repeats_keep(struct repeats *repeats, const uint8_t *element, size_t size,
                  const struct metadata *metadata)
{
    size_t count = metadata->extra_count;
    size_t total = sizeof(struct repeat) + count * sizeof(struct extra) + size;

    for (size_t i = 0; i < count; i++)
        total += strlen(metadata->extras[i].name) + strlen(metadata->extras[i].value) + 2;

    struct repeat *repeat = repeats->bytes + total <= MOST_BYTES ? calloc(1, total) : NULL;
    if (!repeat)
        return;

    char *key = memcpy(repeat->extras + count, element, size), *room = key + size;
    for (; repeat->extra_count < count; repeat->extra_count++) {
        const struct extra *extra = &metadata->extras[repeat->extra_count];

        repeat->extras[repeat->extra_count].name = put_text(&room, extra->name);
        repeat->extras[repeat->extra_count].value = put_text(&room, extra->value);
    }
    for (size_t i = 0; i < size; i++)
        repeat->line_ends += element[i] == '\n';
    HASH_ADD_KEYPTR(hh, repeats->table, key, size, repeat);
    repeats->bytes += total;
    if (HASH_ADD_FAILED(repeat))
        free(repeat);
}

void repeats_release(struct repeats *repeats)
{
    struct repeat *repeat = repeats->table, *next;

    HASH_CLEAR(hh, repeats->table);
    for (; repeat; repeat = next) {
        next = repeat->hh.next;
        free(repeat);
    }
}
