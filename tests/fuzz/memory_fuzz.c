/* The files that gmetad keeps across a restart: the roster, the alerts and the logbook. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "fuzz/fuzz.h"
#include "fuzz/grid_rig.h"
#include "memory/memory.h"

static void ignore(void *context UNUSED)
{
}

static bool decline(void *context UNUSED, bool is_urgent UNUSED)
{
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const names[] = {"roster", "alerts", "logbook", "logbook.unread"};
    struct alert_config rule = {.name = "hot", .text = "down"};
    const struct config config = {.alerts = &rule, .alert_count = 1};
    char folder[] = "/dev/shm/vagus-fuzz-XXXXXX", path[PATH_MAX];
    struct grid *grid = rig_create(true);
    struct problems problems = {0};

    if (!mkdtemp(folder) || !grid_add_member(grid, "c", false))
        abort();
    for (size_t i = 0; i < 3; i++)
        if (file_path(path, NULL, "%s/%s", folder, names[i]) < 0 ||
            file_replace(path, data, size, 0600, NULL) < 0)
            abort();

    struct annotations *annotations = annotations_create(grid->base, folder);
    struct alerts *alerts = alerts_create(
        grid->base, &(struct alerts_settings){annotations, &problems, ignore, decline, NULL});
    if (!annotations || !alerts || alerts_configure(alerts, &config, grid->model) < 0)
        abort();

    struct memory *memory = memory_create(grid, alerts, folder);
    json_t *listing =
        alerts_list_annotations(alerts, &(struct annotation_query){-1, 0, 1e10, "", "n1", 10});
    if (!memory || !listing)
        abort();
    json_decref(listing);
    rig_check_reply(grid, &(struct request){0});
    memory_destroy(memory);
    alerts_destroy(alerts);
    annotations_destroy(annotations);
    rig_destroy(grid);
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (file_path(path, NULL, "%s/%s", folder, names[i]) == 0)
            unlink(path);
    rmdir(folder);
    return 0;
}
