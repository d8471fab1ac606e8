/* Makes plugins follow their files: one that is added, changed or removed is started, started again
 * or stopped. The files may lie on a mount that hangs, so only the prober looks at them. */
#pragma once

#include "collect/prober.h"
#include "plugin/context.h"

struct scanner;

/* The first scan begins from the loop. `context` must outlive it, and `prober` must go just before
 * it. */
struct scanner *scanner_create(const struct plugin_context *context, struct prober *prober);
void scanner_destroy(struct scanner *scanner);
