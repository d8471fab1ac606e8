/* vagus-module-host PATH NAME: keeps one of Ganglia's C modules loaded for gmond. */
#include <apr_general.h>
#include <apr_strings.h>
#include <dlfcn.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "config/config.h"
#include "host/ganglia_abi.h"
#include "host/reply.h"

static const char *const TYPE_NAMES[] = {
    [GANGLIA_UNKNOWN] = "unknown", [GANGLIA_STRING] = "string", [GANGLIA_UINT16] = "uint16",
    [GANGLIA_INT16] = "int16",     [GANGLIA_UINT32] = "uint32", [GANGLIA_INT32] = "int32",
    [GANGLIA_FLOAT] = "float",     [GANGLIA_DOUBLE] = "double",
};

static apr_array_header_t *read_parameters(apr_pool_t *pool)
{
    apr_array_header_t *parameters = apr_array_make(pool, 1, sizeof(struct ganglia_parameter));

    for (char **variable = environ; *variable; variable++) {
        if (!starts_with(*variable, PARAMETER_PREFIX))
            continue;

        char *value = apr_pstrdup(pool, *variable + strlen(PARAMETER_PREFIX));
        char *name = strsep(&value, "=");
        APR_ARRAY_PUSH(parameters, struct ganglia_parameter) =
            (struct ganglia_parameter){name, value};
    }
    return parameters;
}

static int load(const char *path, const char *name, apr_pool_t *pool, const struct config *config,
                struct ganglia_module **loaded, struct error *error)
{
    void *library = dlopen(path, RTLD_NOW | RTLD_GLOBAL);
    struct ganglia_module *module = library ? dlsym(library, name) : NULL;

    if (!module)
        return error_set(error, ENOENT, "%s", dlerror());
    if (module->magic != GANGLIA_ABI_MAGIC || module->version != GANGLIA_ABI_VERSION ||
        !module->read)
        return error_set(error, EINVAL, "%s is no module of Ganglia 3.1 or later", name);
    module->library = library;
    module->name = name;
    module->params = getenv(MODULE_PARAMS_VARIABLE);
    module->parameters = read_parameters(pool);
    module->configuration = config ? config_tree(config) : NULL;
    if (module->start && module->start(pool) != 0)
        return error_set(error, EIO, "its init function failed");
    *loaded = module;
    return 0;
}

static void describe_extras(const apr_table_t *table, apr_pool_t *pool)
{
    const apr_array_header_t *extras = apr_table_elts(table);
    const char *groups = NULL;

    for (int i = 0; i < extras->nelts; i++) {
        apr_table_entry_t extra = APR_ARRAY_IDX(extras, i, apr_table_entry_t);

        if (!extra.key || !extra.val)
            continue;
        if (strcasecmp(extra.key, "GROUP") == 0)
            groups = groups ? apr_pstrcat(pool, groups, ",", extra.val, NULL) : extra.val;
        else if (strcasecmp(extra.key, "SPOOF_HOST") == 0)
            reply_option("", "spoof", extra.val);
        else if (strcasecmp(extra.key, "TITLE") == 0)
            reply_option("", "title", extra.val);
        else
            reply_option(EXTRA_PREFIX, extra.key, extra.val);
    }
    reply_option("", "group", groups);
}

static void describe(const struct ganglia_metric *metric, apr_pool_t *pool)
{
    enum metric_slope slope = SLOPE_UNSPECIFIED;

    if (metric->slope)
        metric_slope_parse(metric->slope, &slope);
    reply_name(metric->name);
    reply_number(NAN);
    reply_option("", "type", TYPE_NAMES[metric->type <= GANGLIA_DOUBLE ? metric->type : 0]);
    reply_option("", "units", metric->units);
    reply_option("", "slope", metric_slope_name(slope));
    reply_option("", "format", metric->format);
    reply_option("", "desc", metric->summary);
    reply_count_option("tmax", metric->tmax);
    if (metric->extras)
        describe_extras(metric->extras, pool);
    reply_end_line();
}

static double number_of(enum ganglia_type type, const union ganglia_value *value)
{
    switch (type) {
    case GANGLIA_UINT16:
        return value->uint16;
    case GANGLIA_INT16:
        return value->int16;
    case GANGLIA_UINT32:
        return value->uint32;
    case GANGLIA_INT32:
        return value->int32;
    case GANGLIA_FLOAT:
        return value->single;
    default:
        return value->real;
    }
}

static void collect(const struct ganglia_module *module, int index)
{
    const struct ganglia_metric *metric = &module->metrics[index];
    union ganglia_value value = module->read(index);

    reply_name(metric->name);
    if (metric->type == GANGLIA_STRING) {
        value.text[GANGLIA_TEXT_SIZE - 1] = '\0';
        reply_text(value.text);
    } else {
        reply_number(number_of(metric->type, &value));
    }
    reply_end_line();
}

static void answer(const struct ganglia_module *module, const char *request, apr_pool_t *pool)
{
    bool describing = strcmp(request, REQUEST_DESCRIBE) == 0;
    const char *marks = describing ? "" : request + strlen(REQUEST_COLLECT);

    for (int index = 0; module->metrics && module->metrics[index].name; index++) {
        if (describing)
            describe(&module->metrics[index], pool);
        else if (*marks && *marks++ == '1')
            collect(module, index);
    }
    reply_line(REPLY_DONE, "");
}

int main(int argc, char **argv)
{
    const char *config_path = getenv(MODULE_CONFIG_VARIABLE);
    struct ganglia_module *module = NULL;
    struct error error;
    apr_pool_t *pool;

    if (argc < 3 || reply_open() != 0 || apr_initialize() != APR_SUCCESS ||
        apr_pool_create(&pool, NULL) != APR_SUCCESS)
        return EXIT_FAILURE;
    if (load(argv[1], argv[2], pool, config_path ? config_load(config_path, NULL) : NULL, &module,
             &error) < 0 ||
        !module) {
        reply_line(REPLY_FAILED, error.text);
        _exit(EXIT_FAILURE);
    }
    for (const char *request; (request = reply_await_request());)
        answer(module, request, pool);
    if (module->stop)
        module->stop();

    /* Modules free nothing, and may have threads that still use the pool. */
    _exit(EXIT_SUCCESS);
}
