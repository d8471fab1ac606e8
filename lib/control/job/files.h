/* The files that a task takes, returns and writes its streams to. The worker and the courier work
 * out the same names, so the courier need not trust a node. */
#pragma once

#include <limits.h>

#include "control/job/spec.h"

enum { FILES_MOST_LISTED = 100 * 1000 };

struct task_facts {
    uint64_t job;
    uint32_t number;
    const char *node;
    struct string_list arguments;
};

/* Whether it can run on a node that lacks its folder; and whether it then needs a courier. */
bool files_travel(const Pb__JobSpec *spec);
bool files_need_courier(const Pb__JobSpec *spec);

/* Whether its files are more than a worker of the first release can handle. */
bool files_need_wrapper(const Pb__JobSpec *spec);

/* Writes a relative path without "." and empty parts, which may leave "". Returns false for one
 * that is absolute, too long or has "..". */
bool files_tidy_path(const char *path, char tidy[PATH_MAX]);

/* Both add to a string_list: tidy paths, and tidy patterns for glob(3). */
int files_list_inputs(const Pb__JobSpec *spec, const struct task_facts *task, struct pack *paths,
                      struct error *error);
int files_list_returns(const Pb__JobSpec *spec, const struct task_facts *task,
                       struct pack *patterns, struct error *error);

/* For --output or --error. The path is tidy if it is below the job's folder, and "" if `pattern`
 * is. */
int files_stream_path(const Pb__JobSpec *spec, const char *pattern, const struct task_facts *task,
                      char path[PATH_MAX], struct error *error);

/* What each letter after a % stands for; NULL leaves it as it is. */
struct percent_codes {
    const char *of['z' + 1];
};

/* Appends the pattern with its codes replaced, and a NUL. %3a pads with zeros, and %% is %. */
void files_expand_codes(const char *pattern, const struct percent_codes *codes, struct pack *text);
