/* Cells of CSV. */
#pragma once

#include "base/pack.h"

/* A spreadsheet reads the cell as this text, and never as a formula. */
void spreadsheet_add_text(struct pack *out, const char *text);
