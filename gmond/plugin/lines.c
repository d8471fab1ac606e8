#include "plugin/lines.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/parse.h"
#include "base/text.h"
#include "plugin/protocol.h"
#include "plugin/rules.h"
#include "plugin/words.h"

static const char *after(const char *text, const char *start)
{
    return start ? skip_prefix(text, start) : NULL;
}

static void read_comment(struct lines *lines, char *next)
{
    char end;
    const char *keyword = word_take(&next, "", &end, NULL);
    const char *family = keyword ? word_take(&next, "", &end, NULL) : NULL;

    if (!family)
        return;
    next += strspn(next, WORD_BLANKS);
    if (strcmp(keyword, "HELP") == 0)
        lines->help = (struct remark){family, sample_make_safe(next)};
    else if (strcmp(keyword, "TYPE") == 0)
        lines->type = (struct remark){family, word_take(&next, "", &end, NULL)};
}

static bool is_total(const char *suffix)
{
    return strcmp(suffix, "_total") == 0 || strcmp(suffix, "_sum") == 0 ||
           strcmp(suffix, "_count") == 0 || strcmp(suffix, "_bucket") == 0;
}

static void apply_remarks(const struct lines *lines, const char *name,
                          struct metric_description *description)
{
    const char *suffix = after(name, lines->help.family);
    const char *type = lines->type.text ? lines->type.text : "";

    if (suffix && (!suffix[0] || is_total(suffix)))
        description->summary = lines->help.text;
    suffix = after(name, lines->type.family);
    if (!suffix)
        return;
    if (strcmp(type, "counter") == 0
            ? !suffix[0] || is_total(suffix)
            : is_total(suffix) && (strcmp(type, "histogram") == 0 || strcmp(type, "summary") == 0))
        description->slope = SLOPE_POSITIVE;
}

static int read_labels(char **next, struct sample *sample, struct error *error)
{
    for (char end = ','; end != '}';) {
        *next += strspn(*next, WORD_BLANKS ",");
        if (**next == '}') {
            ++*next;
            break;
        }

        const char *label = word_take(next, "=}", &end, error);
        if (label && end != '=' && *(*next += strspn(*next, WORD_BLANKS)) == '=')
            end = *(*next)++;

        char *value = label && end == '=' ? word_take(next, ",}", &end, error) : NULL;
        if (!value)
            return error_set(error, EINVAL, "labels are written as {name=\"value\",...}");
        if (sample_add_label(sample, label, value, error) < 0)
            return -1;
    }
    return 0;
}

static int read_name(const struct lines *lines, char **next, struct sample *sample,
                     struct error *error)
{
    bool quoted = **next == '"';
    char end;
    char *name = word_take(next, "{", &end, error);

    if (!name)
        return -1;

    size_t length = strlen(name);
    if (!quoted && length > 1 && name[length - 1] == ':')
        name[--length] = '\0';
    for (size_t i = 0; i < length && !quoted; i++) {
        if (!sample_name_keeps(name[i]) && !strchr(":/", name[i]))
            return error_set(error, EINVAL, "\"%.40s\" is no name; write NAME VALUE", name);
    }
    sample->family = name;
    apply_remarks(lines, name, &sample->description);

    if (end != '{' && *(*next += strspn(*next, WORD_BLANKS)) == '{')
        end = *(*next)++;
    return end == '{' ? read_labels(next, sample, error) : 0;
}

static int read_seconds(const char *text, uint32_t *seconds, struct error *error)
{
    long long value;

    if (parse_integer(text, 0, UINT32_MAX, &value, error) < 0)
        return -1;
    *seconds = value;
    return 0;
}

static int read_option(const char *key, const char *value, struct sample *sample,
                       struct error *error)
{
    struct metric_description *description = &sample->description;
    const struct {
        const char *key;
        const char **field;
    } texts[] = {
        {"units", &description->units}, {"group", &description->groups},
        {"title", &description->title}, {"desc", &description->summary},
        {"spoof", &description->spoof}, {"format", &description->format},
    };

    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        if (strcasecmp(key, texts[i].key) == 0) {
            *texts[i].field = value[0] ? value : NULL;
            return 0;
        }
    }
    if (strcasecmp(key, "family") == 0) {
        if (value[0] && !sample->own_name) {
            sample->own_name = sample->family;
            sample->family = value;
        }
        return 0;
    }
    if (strcasecmp(key, "tmax") == 0)
        return read_seconds(value, &description->tmax, error);
    if (strcasecmp(key, "dmax") == 0)
        return read_seconds(value, &description->dmax, error);
    if (strcasecmp(key, "type") == 0)
        return metric_type_parse(value, &description->type) == 0
                   ? 0
                   : error_set(error, EINVAL,
                               "it must be double, float, string, int32 or the like");
    if (strcasecmp(key, "slope") == 0)
        return metric_slope_parse(value, &description->slope) == 0
                   ? 0
                   : error_set(error, EINVAL, "it must be both, zero, positive or derivative");
    if (!after(key, EXTRA_PREFIX))
        return error_set(error, EINVAL, "there is no such option");
    return sample_add_extra(sample, after(key, EXTRA_PREFIX), value, error);
}

static int read_options(char **next, struct sample *sample, struct error *error)
{
    for (bool first = true; word_follows(next); first = false) {
        char end;
        const char *key = word_take(next, "=", &end, error), *value = "";

        if (!key)
            return -1;
        if (end != '=') {
            if (!first)
                return error_set(error, EINVAL, "\"%.40s\" is no OPTION=VALUE", key);

            /* A number there is Prometheus's timestamp. */
            if (isnan(number_from_text(key)))
                sample->description.units = key;
            continue;
        }
        if (!strchr(WORD_BLANKS, **next) && !(value = word_take(next, "", &end, error)))
            return -1;
        if (read_option(key, value, sample, error) < 0)
            return error_prefix(error, "%.40s: ", key);
    }
    return 0;
}

/* Ganglia's gmond hands a format to printf as it comes, so only one that suits the type is sent.
 * A counter is shown whole, since Ganglia's gmetad stores no other; the value keeps its fraction.
 */
static void settle_format(struct sample *sample)
{
    struct metric_description *description = &sample->description;
    enum value_kind kind = value_kind_of(description->type);
    const char *usual = kind == VALUE_FLOAT ? "%.7g" : "%.15g";
    struct number_format format =
        number_format_parse(description->format              ? description->format
                            : metric_is_counter(description) ? WHOLE_FORMAT
                                                             : usual,
                            kind);
    int size =
        sprintf(sample->format, "%%%.1s%.1s%.0d", &format.sign, &format.padding, format.width);

    if (kind == VALUE_FLOAT || kind == VALUE_DOUBLE)
        sprintf(sample->format + size, ".%d%c", format.precision % 100, format.conversion);
    else
        sprintf(sample->format + size, kind == VALUE_UINT16 || kind == VALUE_UINT32 ? "u" : "d");
    description->format = kind == VALUE_STRING ? "%s" : sample->format;
}

static int read_value(const char *value, struct sample *sample, struct error *error)
{
    char *end;
    double number = strtod(value, &end);

    if (sample->description.type == METRIC_STRING)
        sample->reading = (struct reading){READING_TEXT, .text = value};
    else if (end == value || *end)
        return error_set(error, EINVAL, "\"%.40s\" is no number; put text in double quotes", value);
    else
        sample->reading =
            (struct reading){isfinite(number) ? READING_NUMBER : READING_NONE, number};
    return 0;
}

static int read_sample(const struct lines *lines, char *next, struct sample *sample,
                       struct error *error)
{
    struct metric_description *description = &sample->description;
    char end;

    sample_begin(sample, "");
    sample->was_flat = !lines->file;
    if (read_name(lines, &next, sample, error) < 0)
        return -1;
    if (!word_follows(&next))
        return error_set(error, EINVAL, "%.40s has no value", sample->family);
    description->type = *next == '"' ? METRIC_STRING : METRIC_DOUBLE;

    const char *value = word_take(&next, "", &end, error);
    if (!value || read_options(&next, sample, error) < 0 || read_value(value, sample, error) < 0)
        return -1;
    if (description->spoof && !strchr(description->spoof, ':'))
        return error_set(error, EINVAL, "spoof: write it as ADDRESS:NAME");
    settle_format(sample);
    if (sample_compose(sample, error) < 0)
        return -1;
    if (lines->verbatim && sample->label_count == 0 && !sample->own_name)
        memcpy(sample->name, sample->family, strlen(sample->family));
    return 0;
}

/* Returns 1 with a sample, and 0 for one that the rules drop. */
static int take_sample(struct lines *lines, char *line, struct sample *sample, struct error *error)
{
    int status = read_sample(lines, line, sample, error);

    if (status == 0 && lines->rules) {
        if (!rules_keep(lines->rules, sample))
            return 0;
        status = rules_rename(lines->rules, sample, lines->renamed, error);
    }
    if (status == 0)
        return 1;
    return lines->file ? error_prefix(error, "%s:%u: ", lines->file, lines->number)
                       : error_prefix(error, "line %u: ", lines->number);
}

static void begin_file(struct lines *lines, const char *file)
{
    lines->file = file;
    lines->number = 0;
    lines->help = lines->type = (struct remark){0};
}

int lines_next(struct lines *lines, struct sample *sample, struct error *error)
{
    for (char *line; (line = strsep(&lines->rest, "\n"));) {
        if (lines->number++ == 0)
            line += parse_mark_size(line);
        for (char *end = strchr(line, '\0'); end > line && strchr(WORD_BLANKS, end[-1]);)
            *--end = '\0';
        if (after(line, REPLY_FAULT))
            return error_set(error, EIO, "%s", after(line, REPLY_FAULT));
        if (after(line, REPLY_FILE)) {
            begin_file(lines, after(line, REPLY_FILE));
        } else if (word_follows(&line)) {
            int found = take_sample(lines, line, sample, error);

            if (found != 0)
                return found;
        } else if (*line == '#') {
            read_comment(lines, line + 1);
        }
    }
    return 0;
}
