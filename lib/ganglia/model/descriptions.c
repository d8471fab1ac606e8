#include "ganglia/model/descriptions.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/string_list.h"

/* The key follows the extras in the same allocation, and holds all the strings. */
struct description {
    struct metadata metadata;
    struct memo memo;
    size_t users;
    UT_hash_handle hh;
    struct extra extras[];
};

static void write_key(struct pack *key, const struct metadata *metadata)
{
    uint32_t numbers[] = {metadata->type, metadata->slope, metadata->tmax, metadata->dmax};

    pack_reset(key);
    string_list_add(key, metadata->name);
    string_list_add(key, metadata->units);
    for (size_t i = 0; i < metadata->extra_count; i++) {
        string_list_add(key, metadata->extras[i].name);
        string_list_add(key, metadata->extras[i].value);
    }
    pack_raw(key, numbers, sizeof numbers);
}

static const char *take_string(const char **next)
{
    const char *string = *next;

    *next += strlen(string) + 1;
    return string;
}

static struct description *add(struct descriptions *descriptions, const struct metadata *metadata)
{
    const struct pack *key = &descriptions->key;
    size_t count = metadata->extra_count;
    struct description *added = malloc(sizeof *added + count * sizeof(struct extra) + key->size);

    if (!added)
        return NULL;

    const char *own_key = memcpy(added->extras + count, key->data, key->size);
    const char *next = own_key;

    added->users = 0;
    added->memo = (struct memo){0};
    added->metadata = *metadata;
    added->metadata.name = take_string(&next);
    added->metadata.units = take_string(&next);
    added->metadata.extras = added->extras;
    for (size_t i = 0; i < count; i++) {
        added->extras[i].name = take_string(&next);
        added->extras[i].value = take_string(&next);
    }
    HASH_ADD_KEYPTR(hh, descriptions->table, own_key, key->size, added);
    if (HASH_ADD_FAILED(added)) {
        free(added);
        return NULL;
    }
    return added;
}

const struct metadata *descriptions_acquire(struct descriptions *descriptions,
                                            const struct metadata *metadata)
{
    struct description *description = NULL;

    write_key(&descriptions->key, metadata);
    if (!descriptions->key.failed) {
        HASH_FIND(hh, descriptions->table, descriptions->key.data, descriptions->key.size,
                  description);
        if (!description)
            description = add(descriptions, metadata);
    }
    if (!description) {
        errno = ENOMEM;
        return NULL;
    }
    description->users++;
    return &description->metadata;
}

void descriptions_release(struct descriptions *descriptions, const struct metadata *shared)
{
    struct description *description = (struct description *)shared;

    if (--description->users > 0)
        return;
    HASH_DELETE(hh, descriptions->table, description);
    free(description);
}

struct memo *descriptions_memo(const struct metadata *shared)
{
    return &((struct description *)shared)->memo;
}

size_t descriptions_count(const struct descriptions *descriptions)
{
    return HASH_COUNT(descriptions->table);
}

bool metadata_equal(const struct metadata *left, const struct metadata *right)
{
    if (left->type != right->type || left->slope != right->slope || left->tmax != right->tmax ||
        left->dmax != right->dmax || left->extra_count != right->extra_count ||
        strcmp(left->name, right->name) != 0 || strcmp(left->units, right->units) != 0)
        return false;
    for (size_t i = 0; i < left->extra_count; i++) {
        if (strcmp(left->extras[i].name, right->extras[i].name) != 0 ||
            strcmp(left->extras[i].value, right->extras[i].value) != 0)
            return false;
    }
    return true;
}
