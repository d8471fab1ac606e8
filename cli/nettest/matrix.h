/* The result of survey_run, as tables and as metrics. */
#pragma once

#include <jansson.h>

#include "base/error.h"

void matrix_print(json_t *matrix);

/* Warns of each pair that could not be measured, and returns how many there are. */
size_t matrix_report_failures(json_t *matrix);

int matrix_publish(json_t *matrix, const char *socket, struct error *error);
