/* What the `keep`, `drop` and `rename` settings of a plugin's section do to its metrics. */
#pragma once

#include "config/config.h"
#include "plugin/sample.h"

/* Whether a composed sample is wanted, judged by its name and labels as the plugin gave them. */
bool rules_keep(const struct plugin_rules *rules, const struct sample *sample);

/* Renames its family, and renames and drops its labels. `room` may come to hold its family. */
int rules_rename(const struct plugin_rules *rules, struct sample *sample,
                 char room[MODEL_NAME_SIZE], struct error *error);
