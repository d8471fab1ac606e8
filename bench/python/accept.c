/* Submits separate jobs through vagus/jobs.h, and returns once all are stored. Usage: accept JOBS
 */
#include <stdio.h>
#include <stdlib.h>

#include "vagus/jobs.h"

static int take_stored(struct vagus_client *client, double timeout, long *stored)
{
    const struct vagus_event *event;

    while (vagus_next_event(client, timeout, &event) > 0) {
        if (event->type != VAGUS_EVENT_STORED) {
            fprintf(stderr, "accept: %s\n", event->text);
            return -1;
        }
        vagus_job_release(event->job);
        ++*stored;
    }
    return 0;
}

int main(int argc, char **argv)
{
    enum { JOBS_A_TURN = 64 };
    struct vagus_client *client = vagus_connect(NULL);
    long jobs = argc == 2 ? strtol(argv[1], NULL, 10) : 0, stored = 0;
    char command[32];

    for (long i = 1; client && i <= jobs; i++) {
        snprintf(command, sizeof command, "simulate %ld", i);
        if (!vagus_submit(client, command, NULL, NULL) ||
            (i % JOBS_A_TURN == 0 && take_stored(client, 0, &stored) < 0))
            break;
    }
    if (!client || take_stored(client, VAGUS_FOREVER, &stored) < 0 || stored < jobs)
        fprintf(stderr, "accept: %s\n", vagus_last_error());
    vagus_disconnect(client);
    return jobs == 0 || stored < jobs;
}
