/* Finding jobs by what a user types into a search box. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { JOB_SEARCH_SIZE = 256 };

struct job_search {
    uint64_t id;                 /* from "#12"; 0 for any */
    char words[JOB_SEARCH_SIZE]; /* in lower case, each with its NUL, and then another */
};

/* Text past JOB_SEARCH_SIZE is ignored. */
struct job_search job_search_of(const char *text);

/* Each word must be in the name, the user or the state, in any case, or be the job's number. */
bool job_search_finds(const struct job_search *search, uint64_t id, const char *name,
                      const char *user, const char *state);
