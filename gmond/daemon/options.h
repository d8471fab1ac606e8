/* gmond's command line. */
#pragma once

#include "config/config.h"

enum action {
    ACTION_RUN,
    ACTION_CHECK,
    ACTION_LIST_METRICS,
    ACTION_BANDWIDTH,
    ACTION_TEST_PLUGIN,
};

struct options {
    enum action action;
    const char *config_path; /* absolute; NULL for the usual one */
    const char *location;
    const char *pid_file;
    bool debug;
    bool foreground;

    const char *module; /* the name of the Ganglia module to test */
    char **words;       /* its path, and KEY=VALUE parameters */
};

/* Prints help, the version, the default configuration or a mistake itself, and then exits. */
struct options options_parse(int argc, char **argv);

/* The configuration, with what the command line overrules. Logs its warnings. */
struct config *options_load_config(const struct options *options, struct error *error);
