/* What the doctor has found: a JSON array of {"check", "verdict", "text", "advice"}. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/error.h"

enum verdict {
    VERDICT_OK,
    VERDICT_WARNING, /* it works, but less well than it could */
    VERDICT_PROBLEM,
};

/* `check` is a word that scripts may rely on. */
void findings_add(json_t *findings, const char *check, enum verdict verdict, const char *format,
                  ...) PRINTF_LIKE(4);

/* Says what to do about the last finding. */
void findings_advise(json_t *findings, const char *format, ...) PRINTF_LIKE(2);

bool findings_have_problem(const json_t *findings);
void findings_print(const json_t *findings);
