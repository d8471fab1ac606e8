#include "plugin/trial.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/log.h"
#include "base/loop.h"
#include "ganglia/datagram/datagram.h"
#include "plugin/child.h"
#include "plugin/finder.h"
#include "plugin/plugin.h"
#include "plugin/protocol.h"
#include "send/message.h"

enum { MOST_FAULTS_SHOWN = 20 };

struct printed {
    UT_hash_handle hh;
    char key[];
};

struct trial {
    const struct plugin_context *context;
    const struct extension *settings;
    bool is_module;
    struct child *child;
    char *descriptions; /* a module's answer to the first round */
    struct printed *printed;
    unsigned faults;
    bool ended;
    int status;
    struct error *error;
};

static void print_field(const char *key, const char *value)
{
    if (!value)
        return;
    printf("%s%s\"", key, key[0] ? "=" : "");
    for (; *value; value++) {
        if (*value == '"' || *value == '\\')
            putchar('\\');
        putchar((unsigned char)*value < ' ' ? '?' : *value);
    }
    putchar('"');
}

static void print_labels(const struct metadata *metadata)
{
    struct metric_label label;
    const char *before = " {";

    if (metadata_extra(metadata, FAMILY_EXTRA)[0])
        print_field(" family", metadata_family(metadata));
    for (size_t at = 0; metadata_next_label(metadata, &at, &label); before = ",") {
        fputs(before, stdout);
        print_field(label.key, label.value);
    }
    if (before[0] == ',')
        putchar('}');
}

static void print_metric(const struct metric_description *description, const struct value *value)
{
    struct number_format format = number_format_parse(value->format, value->kind);
    char number[NUMBER_TEXT_SIZE];

    printf("%-32s ", description->name);
    if (value->kind == VALUE_STRING)
        print_field("", value->text);
    else if (value_hides_fraction(value, description->slope))
        printf("%.15g", value->number);
    else
        fputs(number_render(value->number, format, number), stdout);
    print_field(" units", description->units);
    printf(" type=%s slope=%s", metric_type_name(description->type),
           metric_slope_name(description->slope));
    print_field(" group", description->groups);
    print_field(" title", description->title);
    print_field(" spoof", description->spoof);
    print_labels(
        &(struct metadata){.extra_count = description->extra_count, .extras = description->extras});
    putchar('\n');
}

static int note_printed(struct trial *trial, const struct metric_description *description,
                        struct error *error)
{
    const char *spoof = description->spoof ? description->spoof : "";
    size_t size = strlen(description->name) + strlen(spoof) + sizeof ":";
    struct printed *printed = malloc(sizeof *printed + size), *earlier;

    if (!printed)
        return error_no_memory(error);
    snprintf(printed->key, size, "%s:%s", description->name, spoof);
    HASH_FIND_STR(trial->printed, printed->key, earlier);
    if (!earlier) {
        HASH_ADD_STR(trial->printed, key, printed);
        if (!HASH_ADD_FAILED(printed))
            return 0;
    }
    free(printed);
    return earlier ? error_set(error, EEXIST, "it printed %s twice", description->name)
                   : error_no_memory(error);
}

static int show(struct trial *trial, struct metric_description *description,
                const struct reading *reading, struct error *error)
{
    const struct plugin_context *context = trial->context;
    struct speaker speaker = speaker_of(context->config);
    struct pack datagram = {0};
    struct datagram_storage storage;
    struct datagram received;

    if (!description->spoof && context->is_built_in(context->owner, description->name))
        return error_set(error, EEXIST, "gmond measures %s itself; use another name",
                         description->name);
    if (!trial->is_module)
        plugin_complete(description, trial->settings->name, trial->settings->collect_every);

    /* The value is shown as a receiver gets it, which is within the range of its type. */
    bool fits = message_describe(&speaker, description, &datagram, error) == 0 &&
                message_report(&speaker, description, reading, &datagram, error) == 0;
    if (fits && datagram_decode(datagram.data, datagram.size, &received, &storage) < 0) {
        error_system(error, "receivers could not read %s", description->name);
        fits = false;
    }
    pack_release(&datagram);
    if (HASH_COUNT(trial->printed) == PLUGIN_MOST_METRICS)
        return error_set(error, ENOSPC, "it has more than %d metrics", PLUGIN_MOST_METRICS);
    if (!fits || note_printed(trial, description, error) < 0)
        return -1;
    if (reading->kind == READING_NONE)
        log_info("%s has no finite value, and would be left out this time", description->name);
    else
        print_metric(description, &received.value);
    return 0;
}

static void show_all(struct trial *trial, char *output)
{
    struct lines values = {
        .rest = output, .verbatim = trial->is_module, .rules = &trial->settings->rules};
    struct lines descriptions = {.rest = trial->descriptions, .verbatim = true};
    struct sample value, described;
    struct sample *about = trial->is_module ? &described : &value;
    struct error fault;

    for (int found; (found = lines_next(&values, &value, &fault));) {
        if (trial->is_module && lines_next(&descriptions, &described, &fault) <= 0)
            found = -1;
        if ((found < 0 || show(trial, &about->description, &value.reading, &fault) < 0) &&
            trial->faults++ < MOST_FAULTS_SHOWN)
            log_error("%s", fault.text);
    }
    if (trial->faults > 0)
        trial->status =
            error_set(trial->error, EINVAL, "%u of its lines would not be sent", trial->faults);
    else if (!trial->printed)
        log_info("it ran well, and printed no metric");
}

static void ask_for_all(struct trial *trial, const char *descriptions)
{
    char request[sizeof REQUEST_COLLECT + PLUGIN_MOST_METRICS + 2];
    char *marks = stpcpy(request, REQUEST_COLLECT);
    size_t count = 0;

    for (const char *next = descriptions;
         count < PLUGIN_MOST_METRICS && (next = strchr(next, '\n')); next++)
        marks[count++] = '1';
    memcpy(marks + count, "\n", sizeof "\n");
    child_ask(trial->child, request);
}

static void on_round(void *context, const struct round *round)
{
    struct trial *trial = context;

    if (round->outcome == ROUND_FAILED) {
        trial->status = error_set(trial->error, EIO, "nothing would be sent: %s", round->cause);
    } else if (round->outcome == ROUND_NOTHING) {
        log_info("it finds nothing to measure on this machine");
    } else if (!trial->is_module || trial->descriptions) {
        show_all(trial, round->output);
    } else if ((trial->descriptions = strdup(round->output))) {
        ask_for_all(trial, round->output);
        return;
    } else {
        trial->status = error_no_memory(trial->error);
    }
    trial->ended = true;
    event_base_loopbreak(trial->context->base);
}

/* The command line's parameters come first, and so take precedence. */
static int read_parameters(char **words, struct extension *settings,
                           struct parameter room[2 * CONFIG_MOST_PARAMETERS], struct error *error)
{
    size_t count = 0;

    for (; *words; words++) {
        char *equals = strchr(*words, '=');

        if (!equals || count == CONFIG_MOST_PARAMETERS)
            return error_set(error, EINVAL, "\"%s\": it takes up to %d parameters, as KEY=VALUE",
                             *words, CONFIG_MOST_PARAMETERS);
        *equals = '\0';
        room[count++] = (struct parameter){*words, equals + 1};
    }
    ARRAY_EACH (parameter, &settings->parameters)
        room[count++] = *parameter;
    settings->parameters.items = room;
    settings->parameters.count = count;
    return 0;
}

static void release(struct trial *trial)
{
    struct printed *printed = trial->printed;

    child_destroy(trial->child);
    free(trial->descriptions);
    HASH_CLEAR(hh, trial->printed);
    for (struct printed *next; printed; printed = next) {
        next = printed->hh.next;
        free(printed);
    }
}

int trial_run(const struct plugin_context *context, const char *module, char **words,
              struct error *error)
{
    const char *path = words[0];
    char name[NAME_MAX + 1];
    struct parameter parameters[2 * CONFIG_MOST_PARAMETERS];

    snprintf(name, sizeof name, "%.*s", (int)path_stem_length(basename(path)), basename(path));

    struct extension settings = finder_settings(context->config, module ? module : name, module);
    struct trial trial = {context, &settings, module != NULL, .error = error};
    if (read_parameters(words + 1, &settings, parameters, error) < 0)
        return -1;

    struct stat file = {0};
    stat(path, &file);

    struct launch *launch = module ? launch_module(context->config, &settings, path, error)
                                   : launch_plugin(context->config, &settings, path,
                                                   launch_reads_text(path, &file), error);
    if (!launch)
        return -1;
    if (!(trial.child = child_create(context->base, launch, on_round, &trial)))
        return error_no_memory(error);
    child_ask(trial.child, module ? REQUEST_DESCRIBE "\n" : REQUEST_COLLECT "\n");
    if (loop_run(context->base, error) < 0)
        trial.status = -1;
    else if (!trial.ended)
        trial.status = error_set(error, EINTR, "the test was interrupted");
    release(&trial);
    return trial.status;
}
