/* --header: the first line of each list names its columns, and the command may use those names. */
#pragma once

#include "control/template/template.h"

/* Puts the columns' numbers for their names. A word in braces that names no column is an error
 * if it leaves the command without any placeholder, and else gets a warning. */
int heading_apply(struct string_list names, const char *command, struct template_naming *naming,
                  struct error *error);
