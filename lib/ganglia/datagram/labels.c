#include "ganglia/datagram/labels.h"

#include <ctype.h>
#include <string.h>

const char *metadata_family(const struct metadata *metadata)
{
    const char *family = metadata_extra(metadata, FAMILY_EXTRA);

    return family[0] ? family : metadata->name;
}

static const char *key_of(const struct extra *extra)
{
    size_t length = strlen(LABEL_EXTRA_PREFIX);

    return strncmp(extra->name, LABEL_EXTRA_PREFIX, length) == 0 ? extra->name + length : NULL;
}

const char *metadata_label(const struct metadata *metadata, const char *key)
{
    for (size_t i = 0; i < metadata->extra_count; i++) {
        const char *own = key_of(&metadata->extras[i]);

        if (own && strcmp(own, key) == 0)
            return metadata->extras[i].value;
    }
    return "";
}

bool metadata_next_label(const struct metadata *metadata, size_t *at, struct metric_label *label)
{
    while (*at < metadata->extra_count) {
        const struct extra *extra = &metadata->extras[(*at)++];
        const char *key = key_of(extra);

        if (key && extra->value[0] && label_key_is_valid(key) &&
            metadata_label(metadata, key) == extra->value) {
            *label = (struct metric_label){key, extra->value};
            return true;
        }
    }
    return false;
}

bool label_key_is_valid(const char *key)
{
    const char *next = key;

    while (isalnum((unsigned char)*next) || *next == '_')
        next++;
    return next != key && !*next && !isdigit((unsigned char)*key);
}
