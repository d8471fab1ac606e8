/* The command and environment that run a plugin or module. */
#pragma once

#include <sys/stat.h>

#include "config/config.h"

struct launch {
    char *path; /* of the plugin or module itself */
    char *arguments[7];
    char **environment;
    bool resident; /* it is a host, and stays for many rounds */
    double timeout;
};

/* Whether a plugin is a .prom file or a folder of them. */
bool launch_reads_text(const char *path, const struct stat *file);

/* Whether a module is in Python, and not in C. */
bool launch_runs_python(const char *path);

/* Text is read, and a name that ends in .so is loaded into a host. Anything else is executed. */
struct launch *launch_plugin(const struct config *config, const struct extension *settings,
                             const char *path, bool is_text, struct error *error);

/* One of Ganglia's modules. */
struct launch *launch_module(const struct config *config, const struct extension *settings,
                             const char *path, struct error *error);

void launch_destroy(struct launch *launch);

/* The length of a file's name without its extension. */
size_t path_stem_length(const char *name);
