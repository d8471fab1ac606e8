/* Follows shell code far enough to know how a value must be written at each place in it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum shell_place {
    IN_CODE,
    IN_BACKQUOTES,
    IN_SINGLE_QUOTES,
    IN_DOLLAR_QUOTES, /* $'...' */
    IN_DOUBLE_QUOTES,
    IN_ARITHMETIC,
    IN_COMMENT,
    IN_DOCUMENT,         /* the body of <<END */
    IN_LITERAL_DOCUMENT, /* the body of <<'END' */
};

enum { CONTEXT_MAX_DEPTH = 32, CONTEXT_DELIMITER_SIZE = 64 };

/* Start it zeroed. */
struct shell_context {
    enum shell_place nesting[CONTEXT_MAX_DEPTH];
    size_t depth;
    bool in_word;
    bool in_name; /* directly after $NAME or ~, which letters would lengthen */
    /* Set, and never cleared, at the first construct that only a full shell parser could follow
     * reliably. */
    bool uncertain;
    enum shell_place next_document;         /* begins at the next line, unless IN_CODE */
    char delimiter[CONTEXT_DELIMITER_SIZE]; /* of that, or of the present one */
};

enum shell_place context_place(const struct shell_context *context);

/* Moves over the token that starts the non-empty `text`, and returns its length. */
size_t context_advance(struct shell_context *context, const char *text);
