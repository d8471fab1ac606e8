/* What a data source sends. Whatever gmetad keeps of it, its own XML must be well-formed. */
#include "fuzz/fuzz.h"
#include "fuzz/grid_rig.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct grid *grid = rig_create(size % 2);

    rig_poll(grid, data, size);
    rig_poll(grid, data, size);
    rig_check_reply(grid, &(struct request){0});
    rig_check_reply(grid, &(struct request){.wants_summary = true});
    rig_destroy(grid);
    return 0;
}
