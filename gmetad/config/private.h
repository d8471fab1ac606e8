/* What the files that read the configuration share. */
#pragma once

#include "config/config.h"
#include "config/syntax.h"

/* Zeroed memory that lasts as long as the configuration. */
void *config_allocate(struct config *config, size_t size, struct error *error);

/* A statement_visitor, whose context is the configuration. */
int config_apply(void *context, const struct statement *statement, struct error *error);

/* The directives that add to a list of their own. `words` are the arguments. */
int config_add_source(struct config *config, char **words, size_t count, struct error *error);
int config_add_channel(struct config *config, char **words, size_t count, struct error *error);
int config_add_alert(struct config *config, char **words, size_t count, struct error *error);
int config_add_receiver(struct config *config, char **words, size_t count, struct error *error);
int config_add_expectation(struct config *config, char **words, size_t count, struct error *error);

int config_add_name(struct config *config, struct names *names, const char *name,
                    struct error *error);

/* Once all is read: adds the default rules, and checks the names that refer to rules. */
int config_complete_alerts(struct config *config, struct error *error);
