/* The lists after ::: and ::::, and every combination of their items, the last list turning
 * fastest. A first list that is a file is read as it comes; the others are held. */
#pragma once

#include "base/pack.h"
#include "input/records.h"

enum { MOST_SOURCES = 64 };

struct source {
    const char *path; /* or NULL, for words */
    bool linked;      /* it moves in step with the one before */
    char separator;   /* of its columns, as CSV */
    char *heading;    /* its first item, if that names the columns */
    struct pack items;
    uint64_t count;
    size_t offset;             /* of the present item */
    uint64_t position, length; /* kept by the first of those that move in step */
};

/* Start it zeroed. With no list there is one combination, which is empty. */
struct sources {
    struct source all[MOST_SOURCES];
    size_t count;

    struct records *stream; /* stands for all[0] */
    const char *streamed;
    bool midway; /* through the combinations of the held lists */
    bool ended;
};

void sources_release(struct sources *sources);

/* Whether the word is :::, ::::, :::+ or ::::+. */
bool sources_is_separator(const char *word);

int sources_add_file(struct sources *sources, const char *path, struct error *error);

/* The first of the words is a separator. */
int sources_add_words(struct sources *sources, char *const *words, int count, struct error *error);

struct sources_reading {
    struct records_format format;
    bool has_headings;
    bool link_all;   /* all move in step, and the shorter ones start over */
    bool hold_pipes; /* read even the first to its end now */
};

/* Reads the files. `combinations` is 0 if only the end of a pipe will tell. */
int sources_open(struct sources *sources, struct sources_reading reading, double *combinations,
                 struct error *error);

enum input_status sources_next(struct sources *sources, struct error *error);
const char *sources_item(const struct sources *sources, size_t source);
