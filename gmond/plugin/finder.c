#include "plugin/finder.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/folder.h"
#include "base/log.h"
#include "base/passage.h"
#include "collect/collect.h"
#include "plugin/launch.h"

#define PYTHON_LOADER "python_module"

/* Where distributions put Ganglia's modules. */
#define USUAL_MODULE_FOLDERS "/usr/{lib/*-linux-*,lib64,lib,local/lib64,local/lib}/ganglia"

static const char SHIPPED_PLUGIN[] = "sensors";

/* Of several sections with one name, the last holds. */
static const struct extension *find_section(const struct extension *sections, size_t count,
                                            const char *name)
{
    while (count-- > 0) {
        if (strcmp(sections[count].name, name) == 0)
            return &sections[count];
    }
    return NULL;
}

struct extension finder_settings(const struct config *config, const char *name, bool is_module)
{
    const struct extension *section =
        is_module ? find_section(config->modules.items, config->modules.count, name)
                  : find_section(config->plugins.items, config->plugins.count, name);

    if (section)
        return *section;
    return (struct extension){.name = name,
                              .enabled = true,
                              .collect_every = PLUGIN_USUAL_INTERVAL,
                              .timeout = PLUGIN_USUAL_TIMEOUT};
}

static void offer(const struct config *config, const char *name, const char *path,
                  finder_visitor *visit, void *context)
{
    struct extension settings = finder_settings(config, name, false);

    if (settings.enabled && !settings.path)
        visit(context, &settings, path);
}

/* Editors, compilers and package managers leave files beside a plugin. */
static int may_be_plugin(const struct dirent *entry)
{
    static const char *const others[] = {
        ".*",     "#*",    "*~",         "README*", "*.[cho]", "*.cpp",  "*.md",     "*.txt",
        "*.conf", "*.bak", "*.disabled", "*.old",   "*.orig",  "*.rpm*", "*.dpkg-*", "*.prom.*",
    };

    for (size_t i = 0; i < sizeof others / sizeof *others; i++) {
        if (fnmatch(others[i], entry->d_name, 0) == 0)
            return false;
    }
    return true;
}

/* A plugin is named by its file without the extension, unless another file has taken that name. */
static void name_plugin(struct dirent **entries, int at, char name[NAME_MAX + 1])
{
    const char *file = entries[at]->d_name;
    size_t length = path_stem_length(file);

    for (int earlier = 0; earlier < at; earlier++) {
        const char *other = entries[earlier]->d_name;

        if (path_stem_length(other) == length && strncmp(other, file, length) == 0)
            length = strlen(file);
    }
    snprintf(name, NAME_MAX + 1, "%.*s", (int)length, file);
}

bool finder_folder(const struct config *config, char folder[PATH_MAX])
{
    return config->plugin_dir && config_resolve(config, config->plugin_dir, folder) == 0;
}

int finder_list_folder(const char *folder, int (*examine)(const char *path, struct stat *file),
                       struct pack *files, struct error *error)
{
    char path[PATH_MAX], name[NAME_MAX + 1];
    struct dirent **entries = NULL;
    struct stat file;
    int count = scandir(folder, &entries, may_be_plugin, alphasort);

    if (count < 0)
        return errno == ENOENT ? 0 : error_system(error, "cannot read plugin_dir %s", folder);
    for (int i = 0; i < count; i++) {
        name_plugin(entries, i, name);
        if (file_path(path, NULL, "%s/%s", folder, entries[i]->d_name) == 0 &&
            examine(path, &file) == 0 && (S_ISREG(file.st_mode) || S_ISLNK(file.st_mode)))
            string_list_add_all(files, name, path, NULL);
    }
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
    return files->failed ? error_no_memory(error) : 0;
}

void find_plugins(const struct config *config, struct string_list files, finder_visitor *visit,
                  void *context)
{
    char prefix[PATH_MAX], path[PATH_MAX];
    bool shipped_is_replaced = false;

    for (size_t i = 0; i < config->plugins.count; i++) {
        const struct extension *section = &config->plugins.items[i];

        if (section->enabled && section->path &&
            find_section(config->plugins.items, config->plugins.count, section->name) == section &&
            config_resolve(config, section->path, path) == 0)
            visit(context, section, path);
    }
    STRING_LIST_EACH_PAIR (name, file, files) {
        shipped_is_replaced |= strcmp(name, SHIPPED_PLUGIN) == 0;
        offer(config, name, file, visit, context);
    }
    if (!shipped_is_replaced && folder_of_installation(prefix, NULL) == 0 &&
        file_path(path, NULL, "%s/lib/vagus/plugins/%s.so", prefix, SHIPPED_PLUGIN) == 0)
        offer(config, SHIPPED_PLUGIN, path, visit, context);
}

void finder_locate_module(char path[PATH_MAX])
{
    const char *below = launch_runs_python(path) ? "/python_modules" : "";
    char pattern[PATH_MAX];
    glob_t matches = {0};

    if (access(path, F_OK) < 0 &&
        file_path(pattern, NULL, USUAL_MODULE_FOLDERS "%s/%s", below, basename(path)) == 0 &&
        glob(pattern, GLOB_BRACE, NULL, &matches) == 0)
        file_path(path, NULL, "%s", matches.gl_pathv[0]);
    globfree(&matches);
}

static void guess_path(const struct config *config, const char *folder, const char *file,
                       char path[PATH_MAX])
{
    char joined[PATH_MAX];

    if (file[0] == '/' || !folder)
        file_path(joined, NULL, "%s", file);
    else
        file_path(joined, NULL, "%s/%s", folder, file);
    config_resolve(config, joined, path);
}

void find_modules(const struct config *config, finder_visitor *visit, void *context)
{
    const struct extension *all = config->modules.items;
    const struct extension *python = find_section(all, config->modules.count, PYTHON_LOADER);
    char file[PATH_MAX], path[PATH_MAX];

    for (size_t i = 0; i < config->modules.count; i++) {
        const struct extension *module = &all[i];
        bool in_c = strcasecmp(module->language, "C/C++") == 0;

        if (!module->enabled || module == python || (in_c && collect_has_module(module->name)) ||
            find_section(all, config->modules.count, module->name) != module)
            continue;
        if (in_c && module->path) {
            guess_path(config, config->module_dir, module->path, path);
            visit(context, module, path);
        } else if (strcasecmp(module->language, "python") == 0) {
            file_path(file, NULL, "%s.py", module->name);
            guess_path(config, python ? python->params : NULL, file, path);
            if (!python || python->enabled)
                visit(context, module, path);
        } else if (in_c) {
            log_warning("module %s is left out: it is not built in, and has no path", module->name);
        } else {
            log_warning("module %s is left out: only C and Python are supported, not %s",
                        module->name, module->language);
        }
    }
}

static void keep_passages_to(const struct extension *sections, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (sections[i].path)
            passage_keep_parent(sections[i].path);
        if (sections[i].params && strcmp(sections[i].name, PYTHON_LOADER) == 0)
            passage_keep(sections[i].params);
    }
}

void finder_keep_passages(const struct config *config)
{
    char installation[PATH_MAX];

    if (folder_of_installation(installation, NULL) == 0)
        passage_keep(installation);
    if (config->path)
        passage_keep_parent(config->path);
    if (config->plugin_dir)
        passage_keep(config->plugin_dir);
    if (config->module_dir)
        passage_keep(config->module_dir);
    keep_passages_to(config->plugins.items, config->plugins.count);
    keep_passages_to(config->modules.items, config->modules.count);
}
