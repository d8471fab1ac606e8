/* A job's staged files on this node. These calls block. */
#pragma once

#include "control/job/spec.h"

struct staging;

/* Whether the open folder has every file, with the same content. */
bool staging_is_in_place(const Pb__JobSpec *spec, int folder);

/* Receives the files, laid end to end, into a new folder, and leaves the disk's floor free (see
 * base/disk.h). Both arguments must outlive it. */
struct staging *staging_create(const Pb__JobSpec *spec, const char *folder, struct error *error);
void staging_destroy(struct staging *staging);

int staging_write(struct staging *staging, const uint8_t *bytes, size_t size, struct error *error);
bool staging_is_complete(const struct staging *staging);
