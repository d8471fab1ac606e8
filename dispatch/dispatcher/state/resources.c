#include "dispatcher/state/resources.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static const char PREFIX[] = "VAGUS_RESOURCE_", CUDA[] = "CUDA_VISIBLE_DEVICES";

bool resources_are_named_by(const char *variable)
{
    return starts_with(variable, PREFIX) || starts_with(variable, CUDA);
}

static bool is_named(const struct resource *resource, const char *name, size_t length)
{
    return strlen(resource->name) == length && strncasecmp(resource->name, name, length) == 0;
}

const struct resource *resources_find(const struct resources *resources, const char *name)
{
    static const struct resource none;

    for (size_t i = 0; i < resources->count; i++)
        if (is_named(&resources->all[i], name, strlen(name)))
            return &resources->all[i];
    return &none;
}

int resources_parse(struct resources *resources, const char *const *entries, size_t count,
                    struct error *error)
{
    resources->count = 0;
    for (size_t i = 0; i < count; i++) {
        struct resource resource = {0};

        if (resources->count == WIRE_MAX_RESOURCES)
            return error_set(error, E2BIG, "over %d kinds of resources", WIRE_MAX_RESOURCES);
        if (wire_parse_resource(entries[i], resource.name, &resource.total, error) < 0)
            return -1;
        if (resources_find(resources, resource.name)->name[0])
            return error_set(error, EINVAL, "the resource %s is named twice", resource.name);
        resources->all[resources->count++] = resource;
    }
    return 0;
}

static bool is_taken(const struct resource *resource, unsigned long index)
{
    return resource->taken[index / 8] >> index % 8 & 1;
}

static bool is_foreign(const struct resource *resource, unsigned long index)
{
    return index < WIRE_MAX_WATCHED_GPUS && resource->foreign >> index & 1;
}

void resources_set_foreign_gpus(struct resources *resources, const uint32_t *indices, size_t count)
{
    for (struct resource *each = resources->all; each < resources->all + resources->count; each++) {
        if (strcasecmp(each->name, "gpu") != 0)
            continue;
        each->foreign = each->withheld = 0;
        for (size_t i = 0; i < count; i++)
            if (indices[i] < WIRE_MAX_WATCHED_GPUS)
                each->foreign |= 1ULL << indices[i];
        for (unsigned index = 0; index < each->total; index++)
            each->withheld += is_foreign(each, index) && !is_taken(each, index);
    }
}

static void add_indices(const struct resource *resource, unsigned count, struct pack *variables)
{
    char separator = '=';

    for (unsigned index = 0; count > 0 && index < resource->total; index++) {
        char text[16];

        if (is_taken(resource, index) || is_foreign(resource, index))
            continue;
        pack_raw(variables, text, (size_t)snprintf(text, sizeof text, "%c%u", separator, index));
        separator = ',';
        count--;
    }
    pack_u8(variables, '\0');
}

void resources_choose(const struct resource *resource, unsigned count, struct pack *variables)
{
    if (count == 0)
        return;
    pack_text(variables, PREFIX);
    for (const char *letter = resource->name; *letter; letter++)
        pack_u8(variables, (uint8_t)toupper(*letter));
    add_indices(resource, count, variables);
    if (strcasecmp(resource->name, "gpu") == 0) {
        pack_text(variables, CUDA);
        add_indices(resource, count, variables);
    }
}

void resources_merge(struct pack *variables, struct string_list others)
{
    struct pack merged = {0};

    STRING_LIST_EACH (own, string_list_of(variables)) {
        size_t length = strcspn(own, "=") + 1;

        pack_text(&merged, own);
        STRING_LIST_EACH (other, others) {
            if (resources_are_named_by(own) && strncmp(own, other, length) == 0) {
                pack_u8(&merged, ',');
                pack_text(&merged, other + length);
            }
        }
        pack_u8(&merged, '\0');
    }
    merged.failed |= variables->failed;
    pack_release(variables);
    *variables = merged;
}

/* `list` is at the '=' before the indices. */
static void mark_indices(struct resource *resource, const char *list, bool taken)
{
    for (char *end; *list; list = end) {
        unsigned long index = strtoul(list + 1, &end, 10);

        if (index < resource->total && is_taken(resource, index) != taken) {
            resource->taken[index / 8] ^= 1 << index % 8;
            resource->used += taken ? 1 : -1;
            if (is_foreign(resource, index))
                resource->withheld -= taken ? 1 : -1;
        }
    }
}

void resources_mark(struct resources *resources, struct string_list variables, bool taken)
{
    STRING_LIST_EACH (variable, variables) {
        if (!starts_with(variable, PREFIX))
            continue;

        const char *name = variable + strlen(PREFIX);
        size_t length = strcspn(name, "=");
        for (size_t i = 0; i < resources->count; i++)
            if (is_named(&resources->all[i], name, length))
                mark_indices(&resources->all[i], name + length, taken);
    }
}
