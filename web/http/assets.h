/* The files of the pages, which the build puts into the program. */
#pragma once

#include <stdint.h>

struct MHD_Connection;
struct assets;

struct embedded_file {
    const char *path;
    const uint8_t *start;
    const uint8_t *end;
};

/* Generated; a NULL path ends it. */
extern const struct embedded_file embedded_files[];

struct assets *assets_create(void);
void assets_destroy(struct assets *assets);

/* Answers 404 for a path that is no file of ours. */
int assets_send(struct assets *assets, struct MHD_Connection *connection, const char *path);
