/* Comparing text without regard to case, in any alphabet. */
#pragma once

#include <stddef.h>

/* Writes UTF-8 `text` in lower case, cut to fit, and returns `folded`. Other bytes stay as they
 * are. */
char *fold_case(const char *text, char *folded, size_t size);
