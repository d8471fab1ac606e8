/* Tasks' output on its way to the screen: tagged on request, and, where several tasks write at
 * once, in whole lines. */
#pragma once

#include "base/array.h"
#include "control/client/job.h"
#include "follow/screen.h"

enum tag_kind {
    TAG_NONE,
    TAG_ARGUMENTS, /* "ARGUMENT...<tab>", or the task's number where they are unknown */
    TAG_NUMBER,    /* "NUMBER<tab>" */
    TAG_RANK,      /* "NUMBER: " */
    TAG_NODE,      /* "NODE: " */
};

struct open_line;

/* Set the first three members, and zero the rest. */
struct printer {
    struct screen *screen;
    enum tag_kind tag_kind;
    bool unbuffered; /* live output does not wait for the end of its line */

    struct pack tag;
    bool in_line[2];              /* of the result that is being printed */
    struct open_line *open_lines; /* by index */
    struct pack arguments;        /* of every task of a live job */
    ARRAY(size_t) ends;           /* of each one's arguments */
};

/* Prints the lines that are still open. */
void printer_close(struct printer *printer);

/* For a live job, whose output comes without its task's arguments. Call it for each task. */
void printer_note_task(struct printer *printer, struct string_list arguments);

void printer_take(struct printer *printer, const struct client_output *output);
void printer_end_task(struct printer *printer, uint32_t index);
