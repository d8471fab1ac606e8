/* A configuration as one text, with its includes spliced in and its comments taken out.
 *
 * libconfuse cannot be left to do that: its include has no patterns and may end the process, it
 * miscounts the lines of comments, and it accepts a file that stops in the middle of a section. */
#pragma once

#include "base/error.h"
#include "base/pack.h"

enum {
    CONFIG_MOST_BYTES = 4 << 20,
    CONFIG_MOST_FILES = 4096,
    CONFIG_MOST_NESTING = 10,
};

/* Start it zeroed. */
struct config_text {
    struct pack bytes; /* followed by a NUL */
    int lines;
    int files;
    size_t bytes_read;
    struct origin *origins;
};

int config_text_add_file(struct config_text *text, const char *path, struct error *error);

/* `name` stands for a path in messages. */
int config_text_add(struct config_text *text, const char *name, const char *content,
                    struct error *error);

/* Puts "FILE:LINE: " before the message, for `line` of the whole text. */
int config_text_blame(const struct config_text *text, int line, struct error *error);

void config_text_release(struct config_text *text);
