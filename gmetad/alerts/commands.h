/* Runs the commands of alerts, off the loop. Those about one host run in order. Private to the
 * alerts. */
#pragma once

#include "ganglia/view.h"

struct commands;
struct event_base;

struct commands *commands_create(struct event_base *base);

/* Those that run are left to finish; those that wait may be dropped. */
void commands_destroy(struct commands *commands);

/* `command` is shell code, and must outlive the commands. All else reaches it as variables. */
void commands_run(struct commands *commands, const char *command, const struct view_alert *alert,
                  const char *state);
