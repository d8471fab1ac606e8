/* The health of a plugin or module: its metric plugin_NAME_health, its lines in the log, and how
 * long to pause it after failures. */
#pragma once

#include "plugin/context.h"

#define HEALTH_LONGEST_PAUSE_SECONDS 600.0

struct health;

/* The metric appears with the first outcome. */
struct health *health_create(const struct plugin_context *context, const char *name);
void health_destroy(struct health *health);

/* `fault` is NULL if all went well. `useless` says that the round gave nothing at all. */
void health_note(struct health *health, const char *fault, bool useless);

/* `interval`, doubled for each useless round in a row. */
double health_pause(const struct health *health, double interval);
