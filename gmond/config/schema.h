/* Every section and setting of gmond.conf, with its default and its range. */
#pragma once

#include <confuse.h>

#include "config/text.h"

/* Free the result with cfg_free. libconfuse has one lexer a process, so use one thread. */
cfg_t *schema_parse(const struct config_text *text, struct error *error);
