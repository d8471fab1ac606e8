/* The size of the files that a task names, by which the longest tasks of a JOB_AUTO job are guessed
 * before any has run. */
#pragma once

#include "control/job/spec.h"

/* The bytes in the regular files that the arguments name, from the job's folder. Where the task is
 * a command of its own, its words count: all but the program, and what it redirects output to. */
uint64_t named_files_size(const Pb__JobSpec *spec, struct string_list arguments);
