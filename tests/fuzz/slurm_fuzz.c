/* What squeue and sacct print, with "|" for the mark; and the same text as a search for jobs. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "control/job/search.h"
#include "fuzz/fuzz.h"
#include "slurm/runs.h"

static void check(void *context UNUSED, const struct run *run)
{
    bool has_ended = run->stage > RUN_RUNNING;

    if (run->count < 1 || has_ended == isnan(run->ended) || run->ended < run->started ||
        (run->nodes[0] != '\0') == isnan(run->started) || strlen(run->name) > 255)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *queue = strndup((const char *)data, size), *accounts = strdup(queue);
    struct job_search search = job_search_of(queue);

    job_search_finds(&search, 1, queue, "ada", "done");
    runs_read_squeue(queue, "|", check, NULL, NULL);
    runs_read_sacct(accounts, "|", check, NULL, NULL);
    free(queue);
    free(accounts);
    return 0;
}
