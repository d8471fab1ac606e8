/* A line sent to gmetad's query port. */
#include <stdlib.h>
#include <string.h>

#include "fuzz/fuzz.h"
#include "fuzz/grid_rig.h"

static const char DOCUMENT[] =
    "<GANGLIA_XML><CLUSTER NAME='c'>"
    "<HOST NAME='h'><METRIC NAME='m' VAL='1' TYPE='float'/><METRIC NAME='a/b' VAL='x'/></HOST>"
    "<HOST NAME='h 2'/></CLUSTER>"
    "<GRID NAME='g'><HOSTS UP='1'/><METRICS NAME='m' SUM='2' NUM='1'/></GRID></GANGLIA_XML>";

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *line = strndup((const char *)data, size);
    struct request request;

    if (request_parse(line, &request) == 0) {
        struct grid *grid = rig_create(true);

        if (request.callback && strpbrk(request.callback, "<>()'\"; \n"))
            abort();
        rig_poll(grid, DOCUMENT, strlen(DOCUMENT));
        rig_check_reply(grid, &request);
        rig_destroy(grid);
    }
    free(line);
    return 0;
}
