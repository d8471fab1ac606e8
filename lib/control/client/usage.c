#include "control/client/usage.h"

#include <stdio.h>

#include "base/spreadsheet.h"

static const char *const FIGURES[] = {
    "jobs",          "attempts",    "failed",         "unmeasured",     "slot_seconds",
    "cpu_seconds",   "efficiency",  "wait_seconds",   "peak_memory",    "read_bytes",
    "written_bytes", "gpu_seconds", "gpu_efficiency", "peak_gpu_memory"};

/* A NULL row is the heading. */
static void add_cell(struct pack *out, const json_t *row, const char *key)
{
    const json_t *value = json_object_get(row, key);
    char number[32];

    if (json_is_number(value))
        pack_raw(out, number,
                 (size_t)snprintf(number, sizeof number, "%.15g", json_number_value(value)));
    else if (!row || json_is_string(value))
        spreadsheet_add_text(out, row ? json_string_value(value) : key);
}

static void add_line(struct pack *out, const json_t *groupings, const json_t *row)
{
    const size_t count = sizeof FIGURES / sizeof *FIGURES;

    for (size_t i = 0; i < json_array_size(groupings); i++) {
        const char *key = json_string_value(json_array_get(groupings, i));

        add_cell(out, row, key ? key : "");
        pack_u8(out, ',');
    }
    for (size_t i = 0; i < count; i++) {
        add_cell(out, row, FIGURES[i]);
        pack_u8(out, i + 1 < count ? ',' : '\n');
    }
}

void usage_write_csv(const json_t *answer, struct pack *out)
{
    const json_t *groupings = json_object_get(answer, "by"),
                 *rows = json_object_get(answer, "rows");

    add_line(out, groupings, NULL);
    for (size_t i = 0; i < json_array_size(rows); i++)
        add_line(out, groupings, json_array_get(rows, i));
}
