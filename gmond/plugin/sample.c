#include "plugin/sample.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

/* A metric's name, with ".rrd" added, must fit in a file name. */
enum { LONGEST_CUT_NAME = 200 };

/* A name that is being built. Its length keeps counting after the buffer is full. */
struct draft {
    char *text;
    size_t length;
    unsigned long checksum;
};

void sample_begin(struct sample *sample, const char *family)
{
    sample->description = (struct metric_description){
        .name = sample->name, .slope = SLOPE_BOTH, .extras = sample->extras};
    sample->family = family;
    sample->own_name = NULL;
    sample->label_count = sample->own_extra_count = 0;
    sample->was_flat = false;
}

char *sample_make_safe(char *text)
{
    for (char *next = text; (next = strpbrk(next, "\"<&"));)
        *next = *next == '"' ? '\'' : '_';
    return text;
}

int sample_add_label(struct sample *sample, const char *key, char *value, struct error *error)
{
    if (sample->label_count == SAMPLE_MOST_LABELS)
        return error_set(error, E2BIG, "there are over %d labels", SAMPLE_MOST_LABELS);
    if (value[0])
        sample->labels[sample->label_count++] = (struct metric_label){key, sample_make_safe(value)};
    return 0;
}

static int append_extra(struct sample *sample, const char *name, const char *value,
                        struct error *error)
{
    if (sample->description.extra_count == METADATA_MOST_EXTRAS)
        return error_set(error, E2BIG, "there are over %d extras", METADATA_MOST_EXTRAS);
    sample->extras[sample->description.extra_count++] = (struct extra){name, value};
    return 0;
}

int sample_add_extra(struct sample *sample, const char *name, const char *value,
                     struct error *error)
{
    if (append_extra(sample, name, value, error) < 0)
        return -1;
    sample->own_extra_count++;
    return 0;
}

/* Receivers give a meaning to ':', and Ganglia's gmetad cannot store a name with a '/'. */
bool sample_name_keeps(char character)
{
    return isalnum((unsigned char)character) || (character & 0x80) || strchr("_.-", character);
}

static void add_character(struct draft *draft, char character)
{
    if (draft->length++ < MODEL_NAME_SIZE - 1) {
        draft->text[draft->length - 1] = character;
        draft->text[draft->length] = '\0';
    }
}

static void add_part(struct draft *draft, const char *part, bool keep_spaces)
{
    draft->checksum = crc32_z(draft->checksum, (const Bytef *)part, strlen(part) + 1);
    if (draft->length > 0)
        add_character(draft, '_');
    for (; *part; part++)
        add_character(draft,
                      sample_name_keeps(*part) || (keep_spaces && *part == ' ') ? *part : '_');
}

static int start_name(struct draft *draft, const char *stem, struct error *error)
{
    add_part(draft, stem, true);
    if (stem[strspn(stem, ". ")] == '\0')
        return error_set(error, EINVAL, "it has no name; write NAME VALUE");
    if (draft->length >= MODEL_NAME_SIZE)
        return error_set(error, EINVAL, "the name is over %d bytes", MODEL_NAME_SIZE - 1);
    return 0;
}

/* Labels that make a name too long are cut, and a checksum of them all keeps it distinct. */
static void join_labels(const struct sample *sample, struct draft *name)
{
    size_t end = LONGEST_CUT_NAME;

    for (size_t i = 0; i < sample->label_count; i++) {
        add_part(name, sample->labels[i].key, false);
        add_part(name, sample->labels[i].value, false);
    }
    if (name->length < MODEL_NAME_SIZE)
        return;
    while (end > 0 && (name->text[end] & 0xc0) == 0x80) /* not inside a character */
        end--;
    snprintf(name->text + end, MODEL_NAME_SIZE - end, "_%08lx", name->checksum);
}

static const char *write_series(struct sample *sample)
{
    size_t room = sizeof sample->series;
    size_t size = snprintf(sample->series, room, "%s{", sample->family);

    for (size_t i = 0; i < sample->label_count && size < room; i++)
        size += snprintf(sample->series + size, room - size, "%s='%s'%c", sample->labels[i].key,
                         sample->labels[i].value, i + 1 < sample->label_count ? ',' : '}');
    return size < room ? sample_make_safe(sample->series) : sample->family_name;
}

static const char *write_key(char extra[SAMPLE_KEY_SIZE], const char *key)
{
    snprintf(extra, SAMPLE_KEY_SIZE, LABEL_EXTRA_PREFIX "%s%s",
             isdigit((unsigned char)key[0]) ? "_" : "", key);
    for (char *character = extra; *character; character++) {
        if (!isalnum((unsigned char)*character))
            *character = '_';
    }
    return extra;
}

static int append_labels(struct sample *sample, struct error *error)
{
    if (append_extra(sample, FAMILY_EXTRA, sample->family_name, error) < 0 ||
        (sample->was_flat && append_extra(sample, WAS_FLAT_EXTRA, "yes", error) < 0))
        return -1;
    for (size_t i = 0; i < sample->label_count && i < METRIC_MOST_LABELS; i++) {
        const struct metric_label *label = &sample->labels[i];

        if (append_extra(sample, write_key(sample->keys[i], label->key), label->value, error) < 0)
            return -1;
    }
    return 0;
}

int sample_compose(struct sample *sample, struct error *error)
{
    struct metric_description *description = &sample->description;
    struct draft name = {sample->name}, family = {sample->family_name};

    description->extra_count = sample->own_extra_count;
    if (description->title == sample->series || description->title == sample->family_name)
        description->title = NULL;
    if (start_name(&name, sample->own_name ? sample->own_name : sample->family, error) < 0)
        return -1;
    if (!sample->own_name && sample->label_count == 0)
        return 0;
    if (start_name(&family, sample->family, error) < 0)
        return error_prefix(error, "family: ");
    if (!sample->own_name) {
        join_labels(sample, &name);
        if (!description->title)
            description->title = write_series(sample);
    }
    return append_labels(sample, error);
}
