/* Reads the rules of a `plugin` section. Private to the configuration. */
#pragma once

#include <confuse.h>

#include "config/config.h"

/* `rules` starts zeroed, points into the section, and needs releasing even after a failure. */
int plugin_rules_read(struct plugin_rules *rules, cfg_t *section, struct error *error);
void plugin_rules_release(struct plugin_rules *rules);
