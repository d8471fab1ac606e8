/* Views and reports in files, as ganglia-web keeps them. They are read at each request, so an edit
 * shows at once. What takes folders blocks, and returns a reference of the caller's. */
#pragma once

#include <jansson.h>

#include "base/string_list.h"

/* {"views": [{"name", "file", "content"}], "problems": [sentence]}, from every view_*.json. */
json_t *saved_views(struct string_list folders);

/* The content of one of those; NULL for none. Not a new reference. */
json_t *saved_view_named(const json_t *views, const char *name);

/* The item of a view that has this item_id. */
json_t *saved_item(struct string_list folders, const char *view, const char *id,
                   struct error *error);

/* From NAME.json in the first folder that has it. The name ends in _report. */
json_t *saved_report(struct string_list folders, const char *name, struct error *error);

/* Those of every events.json, as they stand there. Why a file was left out goes to the array
 * `problems`, which may be NULL. */
json_t *saved_events(struct string_list folders, json_t *problems);

/* These files have their numbers in quotes as often as not. */
double saved_number(const json_t *object, const char *key, double otherwise);
