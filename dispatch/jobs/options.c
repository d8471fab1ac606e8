#include "jobs/options.h"

#include <errno.h>
#include <string.h>

#include "engine/engine.h"

struct vagus_options {
    struct pack settings; /* u32 request_option and string value, for each */
};

static const struct option KNOWN[] = {SCHEDULING_OPTIONS, REQUEST_OPTIONS, FILE_OPTIONS};

struct vagus_options *vagus_options_create(void)
{
    return options_copy(NULL);
}

struct vagus_options *options_copy(const struct vagus_options *options)
{
    struct vagus_options *copy = calloc(1, sizeof *copy);

    if (copy && options)
        pack_raw(&copy->settings, options->settings.data, options->settings.size);
    if (copy && !copy->settings.failed)
        return copy;
    vagus_options_destroy(copy);
    error_no_memory(last_error());
    return NULL;
}

void vagus_options_destroy(struct vagus_options *options)
{
    if (options)
        pack_release(&options->settings);
    free(options);
}

static const struct option *find(const char *name)
{
    for (size_t i = 0; name && i < sizeof KNOWN / sizeof *KNOWN; i++)
        if (strcmp(KNOWN[i].name, name) == 0 && KNOWN[i].val != REQUEST_DIR && KNOWN[i].val != 'q')
            return &KNOWN[i];
    return NULL;
}

static int try_out(const struct option *option, const char *value, struct error *error)
{
    struct job_request trial = {0};
    int status = request_read_option(&trial, option->val, value, error);

    if (status >= 0 && trial.at_once.relative)
        status = error_set(error, EINVAL, "--%s takes a plain number here", option->name);
    request_release(&trial);
    return status;
}

int vagus_options_add(struct vagus_options *options, const char *name, const char *value)
{
    const struct option *option = find(name);

    if (!option)
        return error_set(last_error(), EINVAL, "a job has no option \"%s\"", name ? name : "");
    if ((option->has_arg == required_argument) != (value != NULL))
        return error_set(last_error(), EINVAL, "--%s %s value", name,
                         value ? "takes no" : "needs a");
    if (try_out(option, value, last_error()) < 0)
        return -1;
    pack_u32(&options->settings, (uint32_t)option->val);
    pack_string(&options->settings, value);
    return options->settings.failed ? error_no_memory(last_error()) : 0;
}

int options_apply(const struct vagus_options *options, struct job_request *request,
                  struct error *error)
{
    if (!options)
        return 0;
    if (options->settings.failed)
        return error_no_memory(error);
    for (struct unpack in = unpack_from(options->settings.data, options->settings.size);
         in.left > 0;) {
        int option = (int)unpack_u32(&in);

        if (request_read_option(request, option, unpack_string(&in), error) < 0)
            return -1;
    }
    return 0;
}
