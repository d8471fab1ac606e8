/* The configuration's defaults and memory. */
#include "config/private.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "ganglia/stream/stream.h"

struct allocation {
    struct allocation *next;
    max_align_t bytes[];
};

static const struct config DEFAULTS = {
    .host_dmax = 86400,
    .notify_wait = 30,
    .max_drained = {1, 0.1},
    .grid_name = "unspecified",
    .sflow = SFLOW_DEFAULTS,
    .scalable = true,
    .xml_listen = "0.0.0.0",
    .xml_port = 8651,
    .interactive_port = 8652,
    .write_rrds = true,
    .rrd_rootdir = STREAM_DEFAULT_RRD_ROOT,
    .case_sensitive_hostnames = true,
    .max_backlog = 2ULL << 30,
    .recent_memory = 128 << 20,
    .carbon = {.port = 2003, .timeout_milliseconds = 500},
    .slurm = {.interval = 30, .keep_seconds = 90 * 86400},
    .setuid = true,
    .setuid_username = "nobody",
};

void *config_allocate(struct config *config, size_t size, struct error *error)
{
    struct allocation *allocation = calloc(1, sizeof *allocation + size);

    if (!allocation) {
        error_no_memory(error);
        return NULL;
    }
    allocation->next = config->allocations;
    config->allocations = allocation;
    return allocation->bytes;
}

char *config_print(struct config *config, struct error *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);

    char *text = config_allocate(config, size, error);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, size, format, arguments);
        va_end(arguments);
    }
    return text;
}

/* Ganglia's heartbeat and our own metadata come every 20 s, and a poll may bring them a step late.
 */
static double usual_settle_time(const struct config *config)
{
    double seconds = 30;

    for (const struct source_config *source = config->sources; source; source = source->next)
        seconds = fmax(seconds, 30 + source->step);
    return seconds;
}

static int complete(struct config *config, const char *path, struct error *error)
{
    static const char *ganglia_rras[] = {"RRA:AVERAGE:0.5:1:5856", "RRA:AVERAGE:0.5:4:20160",
                                         "RRA:AVERAGE:0.5:40:52704"};
    struct utsname machine;

    if (!config->sources && !config->channels)
        return error_set(error, EINVAL,
                         "%s has no data_source or listen line; add one, such as "
                         "data_source \"my cluster\" localhost",
                         path);
    if (config->rras.count == 0)
        config->rras = (struct names){ganglia_rras, sizeof ganglia_rras / sizeof *ganglia_rras};
    if (config->settle_time == 0)
        config->settle_time = usual_settle_time(config);
    if (config->statements.failed)
        return error_no_memory(error);
    if (config_complete_alerts(config, error) < 0)
        return error_prefix(error, "%s: ", path);
    uname(&machine);
    if (!config->authority)
        config->authority = config_print(config, error, "http://%s/ganglia/", machine.nodename);
    if (!config->journal_dir)
        config->journal_dir =
            config_print(config, error, "%s/" STREAM_JOURNAL_FOLDER, config->rrd_rootdir);
    if (!config->authority || !config->journal_dir)
        return -1;
    if (strcmp(config->journal_dir, config->rrd_rootdir) == 0)
        return error_set(error, EINVAL,
                         "%s: journal_dir is rrd_rootdir; give it a folder of its own", path);
    return 0;
}

static struct config *read_from(const char *path, const char *folder, unsigned generation,
                                struct error *error)
{
    struct config *config = malloc(sizeof *config);
    bool is_relative = folder && *path != '/';

    if (!config) {
        error_no_memory(error);
        return NULL;
    }
    *config = DEFAULTS;
    config->generation = generation;
    if ((folder && !(config->folder = config_print(config, error, "%s", folder))) ||
        !(config->path = config_print(config, error, "%s%s%s", is_relative ? folder : "",
                                      is_relative ? "/" : "", path)) ||
        syntax_read(path, config_apply, config, error) < 0 || complete(config, path, error) < 0) {
        config_release(config);
        return NULL;
    }
    return config;
}

struct config *config_read(const char *path, struct error *error)
{
    char folder[PATH_MAX];

    return read_from(path, getcwd(folder, sizeof folder), 0, error);
}

struct config *config_read_again(const struct config *config, struct error *error)
{
    return read_from(config->path, config->folder, config->generation + 1, error);
}

/* Moves `at` past the next statement whose directive fits, and returns that directive; or NULL. */
static const char *next_statement(const struct config *config, const char *pattern, size_t *at)
{
    while (*at < config->statements.size) {
        const char *directive = (const char *)config->statements.data + *at;
        const char *words = strchr(directive, '\0') + 1;

        *at += (size_t)(strchr(words, '\0') + 1 - directive);
        if (fnmatch(pattern, directive, FNM_EXTMATCH) == 0)
            return directive;
    }
    return NULL;
}

static bool says_the_same(const struct config *one, const struct config *other,
                          const char *directive)
{
    for (size_t here = 0, there = 0;;) {
        const char *ours = next_statement(one, directive, &here);
        const char *theirs = next_statement(other, directive, &there);

        if (!ours || !theirs)
            return ours == theirs;
        if (strcmp(strchr(ours, '\0') + 1, strchr(theirs, '\0') + 1) != 0)
            return false;
    }
}

const char *config_difference(const struct config *one, const struct config *other,
                              const char *pattern)
{
    const struct config *both[] = {one, other};
    const char *directive, *found = NULL;
    struct pack compared = {0};

    for (size_t i = 0; i < 2; i++) {
        for (size_t at = 0; !found && (directive = next_statement(both[i], pattern, &at));) {
            if (string_list_has(string_list_of(&compared), directive))
                continue;
            string_list_add(&compared, directive);
            found = says_the_same(one, other, directive) ? NULL : directive;
        }
    }
    pack_release(&compared);
    return found;
}

const struct config *config_hold(const struct config *config)
{
    ((struct config *)config)->holders++;
    return config;
}

void config_release(const struct config *held)
{
    struct config *config = (struct config *)held;

    if (!config || config->holders-- > 0)
        return;
    for (struct alert_config *alert = config->alerts; alert; alert = alert->next)
        condition_release(&alert->condition);
    for (struct allocation *next; config->allocations; config->allocations = next) {
        next = config->allocations->next;
        free(config->allocations);
    }
    pack_release(&config->statements);
    free(config);
}
