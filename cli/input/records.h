/* The lines of a list, read as they come. A list as an editor leaves it counts like a clean one:
 * lines end with LF, CRLF or CR, and byte-order marks and blank lines are dropped. With any other
 * delimiter than the newline every byte is data. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum input_status {
    INPUT_FAILED = -1,
    INPUT_ENDED,
    INPUT_READY,
    INPUT_WAITING, /* poll the descriptor, and ask again */
};

struct records_format {
    char delimiter;
    char separator; /* of columns, or NUL; a line with only empty ones is blank */
    bool csv;       /* a line end within quotes is data, and a first line sep=X sets `separator` */
    bool skips_first;
    const char *command; /* if set, the names that it uses tell `separator` from the heading */
};

struct records;

/* "-" is standard input. A regular file is checked whole, so that a fault in its last line shows
 * before its first has run. */
struct records *records_open(const char *path, struct records_format format, struct error *error);
void records_close(struct records *records);

/* Never blocks on a pipe. The record lasts until the next call. */
enum input_status records_next(struct records *records, const char **record, struct error *error);

int records_descriptor(const struct records *records);

/* Known once the first record has been read. */
char records_separator(const struct records *records);

/* Whether it is a regular file, and then how many records it has. */
bool records_are_counted(const struct records *records, uint64_t *count);
