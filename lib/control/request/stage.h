/* The files of --stage. */
#pragma once

#include "base/array.h"
#include "control/job/spec.h"

/* Start it zeroed. */
struct stage {
    ARRAY(Pb__StagedFile *) files; /* by paths that are relative to the current folder */
    struct arena memory;
    bool is_read;
};

void stage_release(struct stage *stage);

/* Adds a file, or all that is below a folder. Nothing is read yet. */
int stage_add(struct stage *stage, const char *path, struct error *error);

/* Lists them in `spec`, each once, with their sizes. */
int stage_describe(struct stage *stage, Pb__JobSpec *spec, struct error *error);

/* Fills in their digests. */
int stage_read(struct stage *stage, struct error *error);
