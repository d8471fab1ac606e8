/* The words and the environment that one task is started with. */
#pragma once

#include "worker/jobs.h"

/* Start it zeroed. */
struct invocation {
    char **direct; /* the program itself, where the shell would add nothing; else NULL */
    char **shell;
    bool is_wrapped; /* `shell` starts with the wrapper */
    char **environment;
    const char *search_path;
    struct pack direct_words, shell_words, variables; /* what those point into */
};

int invocation_build(struct invocation *invocation, const struct job *job, const Pb__Start *start,
                     struct error *error);
void invocation_release(struct invocation *invocation);
