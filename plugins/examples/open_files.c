/* A plugin for gmond: how many files are open on this machine. */
#include <stdio.h>
#include <stdlib.h>

#include <vagus/plugin.h>

static int collect(struct vagus_plugin_host *host)
{
    const char *path = host->parameter(host, "path", "/proc/sys/fs/file-nr");
    struct vagus_metric metric = {.name = "open_files", .units = "files"};
    FILE *file = fopen(path, "r");
    char line[64] = "";

    if (!file)
        return host->fail(host, "cannot open %s", path);
    if (fgets(line, sizeof line, file)) {
        metric.value = strtod(line, NULL);
        vagus_report(host, &metric);
    }
    fclose(file);
    return VAGUS_PLUGIN_DONE;
}

VAGUS_PLUGIN(.collect = collect);
