/* Takes one XML document of a source into the grid, as it arrives. Private to the input. */
#pragma once

#include "ganglia/xml/reader.h"
#include "grid/grid.h"

struct ingest {
    struct grid *grid;
    const struct source_config *source;
    double as_of;
    uint64_t values;
    bool has_alternative; /* another host is asked if this one knows of none */
    bool has_hosts;       /* or counts of them */
    struct error fault;   /* why something was left out; empty if nothing was */

    unsigned depth; /* of the groups that are kept or summed; only the outermost is a member */
    char member_name[MODEL_NAME_SIZE]; /* empty if it is left out */
    bool paces;
    uint32_t localtime;
    char host_name[MODEL_NAME_SIZE]; /* empty if its metrics are left out */
    bool host_is_up;
    uint32_t hosts_up; /* of a grid */
    uint32_t hosts_down;
    unsigned
        summed_at_depth; /* of an open group that gave its own sums, which include its parts' */
    bool group_is_passed[XML_MOST_DEPTH];
    unsigned open_groups;

    /* The grid may change between two turns of the loop, so these are valid for one turn only. */
    struct member *member;
    struct host *host;
};

/* Their context is the ingest. */
extern const struct xml_handlers INGEST_HANDLERS;

/* `as_of` is when the document began to arrive. */
void ingest_begin(struct ingest *ingest, struct grid *grid, const struct source_config *source,
                  double as_of);

/* Call it in each turn of the loop, before the reader is fed. */
void ingest_resume(struct ingest *ingest);

/* Stores the hosts that came before the document broke off. */
void ingest_salvage(struct ingest *ingest);
