/* The configuration's defaults and memory. */
#include "config/private.h"

#include <errno.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "ganglia/stream/stream.h"

struct allocation {
    struct allocation *next;
    max_align_t bytes[];
};

static const struct config DEFAULTS = {
    .host_dmax = 86400,
    .grid_name = "unspecified",
    .scalable = true,
    .xml_listen = "0.0.0.0",
    .xml_port = 8651,
    .interactive_port = 8652,
    .write_rrds = true,
    .rrd_rootdir = STREAM_DEFAULT_RRD_ROOT,
    .case_sensitive_hostnames = true,
    .max_write_delay = 600,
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

struct config *config_read(const char *path, struct error *error)
{
    struct config *config = malloc(sizeof *config);

    if (!config) {
        error_no_memory(error);
        return NULL;
    }
    *config = DEFAULTS;
    if (syntax_read(path, config_apply, config, error) < 0 || complete(config, path, error) < 0) {
        config_destroy(config);
        return NULL;
    }
    return config;
}

void config_destroy(struct config *config)
{
    if (!config)
        return;
    for (struct allocation *next; config->allocations; config->allocations = next) {
        next = config->allocations->next;
        free(config->allocations);
    }
    free(config);
}
