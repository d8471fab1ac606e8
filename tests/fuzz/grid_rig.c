#include "fuzz/grid_rig.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/loop.h"
#include "input/ingest.h"
#include "ports/reply.h"

enum { SLICE_BYTES = 64 };

struct grid *rig_create(bool scalable)
{
    static struct config config = {.grid_name = "grid", .recent_memory = 1024};
    struct event_base *base = loop_create(NULL);

    config.scalable = scalable;

    struct grid *grid = base ? grid_create(base, &config, &(struct grid_observer){0}) : NULL;
    if (!grid)
        abort();
    return grid;
}

void rig_destroy(struct grid *grid)
{
    struct event_base *base = grid->base;

    grid_destroy(grid);
    event_base_free(base);
}

void rig_poll(struct grid *grid, const void *document, size_t size)
{
    static const struct source_config source = {.label = "label", .step = 15};
    struct ingest ingest;
    struct xml_reader *reader = xml_reader_create(&INGEST_HANDLERS, &ingest);

    ingest_begin(&ingest, grid, &source, clock_monotonic());
    xml_reader_feed(reader, document, size / 2, NULL);
    event_base_loop(grid->base, EVLOOP_NONBLOCK);
    ingest_resume(&ingest);
    xml_reader_feed(reader, (const char *)document + size / 2, size - size / 2, NULL);
    if (!xml_reader_is_complete(reader))
        ingest_salvage(&ingest);
    xml_reader_destroy(reader);
    event_base_loop(grid->base, EVLOOP_NONBLOCK);
}

void rig_check_reply(struct grid *grid, const struct request *request)
{
    static const struct xml_handlers none;
    struct xml_reader *reader = xml_reader_create(&none, NULL);
    struct reply reply = {.grid = grid, .request = request};
    struct pack slice = {0};

    for (bool is_last = false; !is_last; pack_reset(&slice)) {
        is_last = reply_fill(&reply, &slice, SLICE_BYTES);
        xml_reader_feed(reader, slice.data, slice.size, NULL);
    }
    if (!xml_reader_is_complete(reader))
        abort();
    xml_reader_destroy(reader);
    pack_release(&slice);
}
