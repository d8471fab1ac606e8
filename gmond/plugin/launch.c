#include "plugin/launch.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/passage.h"
#include "base/text.h"
#include "plugin/protocol.h"

#define TEXT_READER "textfile-reader"

enum { MOST_OWN_VARIABLES = 4 };

struct draft {
    struct launch *launch;
    size_t arguments, variables;
    bool failed;
};

size_t path_stem_length(const char *name)
{
    const char *dot = strrchr(name, '.');

    return dot ? (size_t)(dot - name) : strlen(name);
}

PRINTF_LIKE(2) static char *text(struct draft *draft, const char *format, ...)
{
    va_list arguments;
    char *result;

    va_start(arguments, format);
    if (vasprintf(&result, format, arguments) < 0)
        result = NULL;
    va_end(arguments);
    draft->failed |= !result;
    return result;
}

/* If a variable is set twice, the first value is kept. */
static void set_variable(struct draft *draft, const char *prefix, const char *name,
                         const char *value)
{
    char *variable = value ? text(draft, "%s%s=%s", prefix, name, value) : NULL;
    size_t length = variable ? strcspn(variable, "=") + 1 : 0;

    for (size_t i = 0; variable && i < draft->variables; i++) {
        if (strncmp(draft->launch->environment[i], variable, length) == 0) {
            free(variable);
            return;
        }
    }
    if (variable)
        draft->launch->environment[draft->variables++] = variable;
}

static void add_argument(struct draft *draft, char *argument)
{
    draft->launch->arguments[draft->arguments++] = argument;
}

/* `interpreter` runs `helper`, which is given `path`. Either may be NULL. All that runs foreign
 * code goes through the launcher. */
static int begin(struct draft *draft, const struct extension *settings, const char *path,
                 const char *interpreter, const char *helper, struct error *error)
{
    size_t inherited = 0;
    char prefix[PATH_MAX];

    if (folder_of_installation(prefix, error) < 0)
        return -1;
    while (environ[inherited])
        inherited++;

    struct launch *launch = calloc(
        1, sizeof *launch +
               (settings->parameters.count + MOST_OWN_VARIABLES + inherited + 1) * sizeof(char *));
    if (!launch) {
        error_no_memory(error);
        return -1;
    }
    *draft = (struct draft){.launch = launch};
    launch->environment = (char **)(launch + 1);
    launch->timeout = settings->timeout;

    /* Without a slash, dlopen would search for it. */
    launch->path = text(draft, "%s%s", strchr(path, '/') ? "" : "./", path);
    if (!helper || strcmp(helper, TEXT_READER) != 0) {
        add_argument(draft, text(draft, "%s/libexec/vagus/vagus-plugin-launcher", prefix));
        add_argument(draft, launch->path ? text(draft, "%s", launch->path) : NULL);
    }
    if (interpreter)
        add_argument(draft, text(draft, "%s", interpreter));
    if (helper)
        add_argument(draft, text(draft, "%s/libexec/vagus/vagus-%s", prefix, helper));
    add_argument(draft, launch->path ? text(draft, "%s", launch->path) : NULL);
    if (helper)
        add_argument(draft, text(draft, "%s", settings->name));
    for (size_t i = 0; i < settings->parameters.count; i++)
        set_variable(draft, PARAMETER_PREFIX, settings->parameters.items[i].name,
                     settings->parameters.items[i].value);
    return 0;
}

static struct launch *finish(struct draft *draft, struct error *error)
{
    for (char **variable = environ; *variable && !draft->failed; variable++) {
        if (!starts_with(*variable, PARAMETER_PREFIX) && !starts_with(*variable, "NOTIFY_SOCKET="))
            draft->launch->environment[draft->variables++] = text(draft, "%s", *variable);
    }
    if (!draft->failed)
        return draft->launch;
    launch_destroy(draft->launch);
    error_no_memory(error);
    return NULL;
}

bool launch_reads_text(const char *path, const struct stat *file)
{
    return ends_with(path, TEXTFILE_SUFFIX) || S_ISDIR(file->st_mode);
}

bool launch_runs_python(const char *path)
{
    return ends_with(path, ".py");
}

struct launch *launch_plugin(const struct config *config, const struct extension *settings,
                             const char *path, bool is_text, struct error *error)
{
    bool is_loaded = !is_text && ends_with(path, ".so");
    const char *helper = is_text ? TEXT_READER : is_loaded ? "plugin-host" : NULL;
    struct draft draft;

    if (begin(&draft, settings, path, NULL, helper, error) != 0)
        return NULL;
    draft.launch->resident = is_loaded;
    set_variable(&draft, PARAMETER_PREFIX, "proc_root", config->roots.proc);
    set_variable(&draft, PARAMETER_PREFIX, "sys_root", config->roots.sys);
    return finish(&draft, error);
}

struct launch *launch_module(const struct config *config, const struct extension *settings,
                             const char *path, struct error *error)
{
    const char *python = settings->interpreter ? settings->interpreter : config->python_interpreter;
    bool in_python = launch_runs_python(path);
    struct draft draft;
    char file[PATH_MAX];

    if (begin(&draft, settings, path, in_python ? python : NULL,
              in_python ? "python-host" : "module-host", error) != 0)
        return NULL;
    draft.launch->resident = true;
    set_variable(&draft, "", MODULE_PARAMS_VARIABLE, settings->params);
    if (config->path && file_path(file, NULL, "%s", config->path) == 0) {
        passage_route(file);
        set_variable(&draft, "", MODULE_CONFIG_VARIABLE, file);
    }
    return finish(&draft, error);
}

void launch_destroy(struct launch *launch)
{
    if (!launch)
        return;
    for (size_t i = 0; i < sizeof launch->arguments / sizeof *launch->arguments; i++)
        free(launch->arguments[i]);
    for (char **variable = launch->environment; *variable; variable++)
        free(*variable);
    free(launch->path);
    free(launch);
}
