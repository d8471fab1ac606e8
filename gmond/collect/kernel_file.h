/* A file of /proc or /sys that is read again and again. It stays open, since finding and opening it
 * costs more than reading it. */
#pragma once

#include <stdint.h>

#include "base/log.h"
#include "base/pack.h"

/* Set the first fields, and zero the rest. */
struct kernel_file {
    const char *folder;
    const char *name;
    bool has_long_lines; /* of half a page or more; it then costs one more read */
    bool is_optional;    /* no complaint if the kernel lacks it */

    bool opened;
    int descriptor;
    struct pack content;
    struct complaint unreadable;
};

/* Returns its text, which the caller may cut up, or NULL after a complaint. */
char *kernel_file_read(struct kernel_file *file);
void kernel_file_close(struct kernel_file *file);

/* Reads the start of a file that is wanted once. Returns `text`, which is "" on failure. */
char *kernel_peek(char *text, size_t size, const char *path_format, ...) PRINTF_LIKE(3);

/* The number with which an open file starts; or NaN, also for -1. */
double kernel_number(int file);

bool kernel_has(const char *path_format, ...) PRINTF_LIKE(1);

/* Reads a count after any spaces, and moves `*next` past it. 0 if there is none. */
uint64_t kernel_count(const char **next);

/* The count after `label`, which starts a line. NaN if `text` is NULL or has no such line. */
double kernel_labelled(const char *text, const char *label);
