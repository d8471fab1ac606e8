/* A request's parameters. One that is empty counts as absent, and each error names its own. */
#pragma once

#include "http/request.h"

/* The first value, or NULL. */
const char *parameter(const struct request *request, const char *name);
const char *parameter_required(const struct request *request, const char *name,
                               struct error *error);

/* Every value of one that may repeat. Returns how many. */
int parameter_list(const struct request *request, const char *name, const char **values,
                   size_t most, struct error *error);

/* These leave `value` as it is when the parameter is absent. */
int parameter_integer(const struct request *request, const char *name, long long lowest,
                      long long highest, long long *value, struct error *error);
int parameter_real(const struct request *request, const char *name, double *value,
                   struct error *error);

/* A whole number that is required. */
int parameter_identifier(const struct request *request, const char *name, long long highest,
                         long long *value, struct error *error);

/* Returns the place of the value among the words of `choices`; 0 when it is absent. */
int parameter_choice(const struct request *request, const char *name, const char *choices,
                     struct error *error);

/* Refuses any parameter that is not one of the words of `names`. */
int parameters_allow(const struct request *request, const char *names, struct error *error);
