/* data_source, listen and expect_hosts: the directives that say where hosts come from. */
#include "config/private.h"

#include <errno.h>
#include <string.h>
#include <utlist.h>

#include "base/host_list.h"
#include "base/parse.h"
#include "ganglia/model/model.h"

#define SEPARATORS ", \t"

enum { DEFAULT_STEP = 15, LONGEST_STEP = 86400, GMOND_PORT = 8649, MOST_ALTERNATIVES = 256 };

/* Reads the name and the step, which may be left out. Returns how many words those took. */
static int read_name_and_step(struct config *config, char **words, size_t count, const char **name,
                              uint32_t *step, struct error *error)
{
    long long seconds = DEFAULT_STEP;

    if (count == 0 || !*words[0] || strlen(words[0]) >= MODEL_NAME_SIZE)
        return error_set(error, EINVAL, "it needs a name of 1 to %d bytes", MODEL_NAME_SIZE - 1);

    bool has_step = count > 1 && *words[1] && !words[1][strspn(words[1], "-0123456789")];
    if (has_step && parse_integer(words[1], 1, LONGEST_STEP, &seconds, error) < 0)
        return error_prefix(error, "its step: ");
    *step = (uint32_t)seconds;
    return (*name = config_print(config, error, "%s", words[0])) ? 1 + has_step : -1;
}

static size_t count_hosts(char **words, size_t count)
{
    size_t hosts = 0;

    for (size_t i = 0; i < count; i++)
        for (const char *text = words[i]; *(text += strspn(text, SEPARATORS)); hosts++)
            text += strcspn(text, SEPARATORS);
    return hosts;
}

static int read_hosts(struct source_config *source, char *word, struct error *error)
{
    for (char *host; (host = strsep(&word, SEPARATORS));)
        if (*host &&
            endpoint_parse(host, GMOND_PORT, &source->hosts[source->host_count++], error) < 0)
            return error_prefix(error, "data_source \"%s\": ", source->label);
    return 0;
}

int config_add_source(struct config *config, char **words, size_t count, struct error *error)
{
    struct source_config *source = config_allocate(config, sizeof *source, error);
    int taken = source
                    ? read_name_and_step(config, words, count, &source->label, &source->step, error)
                    : -1;

    if (taken < 0)
        return error_prefix(error, "data_source: ");

    size_t hosts = count_hosts(words + taken, count - taken);
    if (hosts == 0)
        return error_set(error, EINVAL,
                         "data_source \"%s\" names no host; add one, such as localhost:8649",
                         source->label);
    if (hosts > MOST_ALTERNATIVES)
        return error_set(error, EINVAL, "data_source \"%s\" names over %d hosts; a few will do",
                         source->label, MOST_ALTERNATIVES);
    if (!(source->hosts = config_allocate(config, hosts * sizeof *source->hosts, error)))
        return -1;
    for (size_t i = taken; i < count; i++)
        if (read_hosts(source, words[i], error) < 0)
            return -1;
    source->generation = config->generation;
    source->number = config->sources ? config->sources->prev->number + 1 : 1;
    DL_APPEND(config->sources, source);
    return 0;
}

int config_add_channel(struct config *config, char **words, size_t count, struct error *error)
{
    struct channel_config *channel = config_allocate(config, sizeof *channel, error), *other;
    int taken =
        channel ? read_name_and_step(config, words, count, &channel->cluster, &channel->step, error)
                : -1;

    if (taken < 0)
        return error_prefix(error, "listen: ");
    words += taken;
    count -= taken;
    if (count < 1 || count > 2)
        return error_set(error, EINVAL,
                         "listen \"%s\" takes an address and perhaps an interface, such as "
                         "239.2.11.71:8649 eth0",
                         channel->cluster);
    if (endpoint_parse(words[0], GMOND_PORT, &channel->endpoint, error) < 0 ||
        (count == 2 && !(channel->interface = config_print(config, error, "%s", words[1]))))
        return error_prefix(error, "listen \"%s\": ", channel->cluster);
    DL_FOREACH (config->channels, other) {
        if (strcmp(other->cluster, channel->cluster) == 0 && other->step != channel->step)
            return error_set(error, EINVAL,
                             "an earlier listen \"%s\" has a step of %u; use the same",
                             other->cluster, other->step);
    }
    DL_APPEND(config->channels, channel);
    return 0;
}

static int expand_hosts(char **words, size_t count, struct pack *names, struct error *error)
{
    for (size_t i = 0; i < count; i++) {
        if (host_is_pattern(words[i]))
            return error_set(error, EINVAL, "\"%s\" is a pattern; name the hosts, as in n[01-16]",
                             words[i]);
        if (host_list_expand(words[i], names, error) < 0)
            return -1;
        if (string_list_count(string_list_of(names)) > HOST_LIST_MOST_NAMES)
            return error_set(error, E2BIG, "one line may name %d hosts", HOST_LIST_MOST_NAMES);
    }
    return 0;
}

int config_add_expectation(struct config *config, char **words, size_t count, struct error *error)
{
    if (count < 2 || !*words[0] || strlen(words[0]) >= MODEL_NAME_SIZE)
        return error_set(
            error, EINVAL,
            "expect_hosts takes a cluster and its hosts: expect_hosts \"lab\" n[01-16]");

    struct expectation *expectation = config_allocate(config, sizeof *expectation, error);
    struct pack names = {0};
    char *bytes = NULL;
    if (expectation && (expectation->cluster = config_print(config, error, "%s", words[0])) &&
        expand_hosts(words + 1, count - 1, &names, error) == 0 && names.data &&
        (bytes = config_allocate(config, names.size, error))) {
        expectation->hosts =
            (struct string_list){memcpy(bytes, names.data, names.size), names.size};
        DL_APPEND(config->expectations, expectation);
    }
    pack_release(&names);
    return bytes ? 0 : error_prefix(error, "expect_hosts: ");
}
