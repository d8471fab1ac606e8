/* Folders that hold state. These calls block. */
#pragma once

#include <limits.h>
#include <sys/types.h>

#include "base/error.h"

/* Makes the folder and any missing parents. One that exists keeps its mode. */
int folder_create(const char *path, mode_t mode, struct error *error);

/* The same for the folder that is to hold `path`. */
int folder_create_above(const char *path, mode_t mode, struct error *error);

/* Makes a private one in $TMPDIR or /tmp. */
int folder_create_temporary(char folder[PATH_MAX], struct error *error);

/* Makes the names in a folder durable. */
int folder_sync(const char *path, struct error *error);

/* Locks the file `name` in the folder for as long as the returned descriptor is open. Fails with
 * EBUSY, naming the holder, while another process has it. */
int folder_lock(const char *path, const char *name, struct error *error);

/* Removes the folder and all below it, without following links or entering other mounts. */
int folder_remove(const char *path, struct error *error);

/* The folder above the running program's bin/ or libexec/vagus/. A build folder and an
 * installation have the same shape, so programs find each other from here. */
int folder_of_installation(char prefix[PATH_MAX], struct error *error);
