/* The files of --stage. */
#pragma once

#include "control/job/spec.h"

/* Start it zeroed. */
struct stage {
    struct pack paths; /* a string_list, relative to the current folder */
    uint32_t count;
    Pb__StagedFile files[JOB_MAX_STAGED_FILES], *list[JOB_MAX_STAGED_FILES];
    uint8_t digests[JOB_MAX_STAGED_FILES][JOB_DIGEST_SIZE];
};

void stage_release(struct stage *stage);

/* Adds a file, or all the files below a folder. */
int stage_add(struct stage *stage, const char *path, struct error *error);

/* Reads them, and lists them in `spec`. */
int stage_describe(struct stage *stage, Pb__JobSpec *spec, struct error *error);
