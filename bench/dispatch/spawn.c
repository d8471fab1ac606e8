/* The least that it costs to run a program many times: each slot is a thread that starts it and
 * waits for it, and does nothing else. Like xargs, it gives the program a number as its argument.
 * Usage: spawn SLOTS COUNT PROGRAM */
#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/parse.h"

enum { MOST_SLOTS = 1024 };

struct work {
    char *program;
    long long count;
    atomic_llong started;
};

static void *run_slot(void *context)
{
    struct work *work = context;
    char text[24], *words[] = {work->program, text, NULL};

    for (long long number; (number = ++work->started) <= work->count;) {
        pid_t child;
        int status;

        snprintf(text, sizeof text, "%lld", number);
        if (posix_spawn(&child, work->program, NULL, NULL, words, environ) != 0 ||
            waitpid(child, &status, 0) < 0 || status != 0) {
            fprintf(stderr, "spawn: %s %s failed\n", work->program, text);
            _exit(1);
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[MOST_SLOTS];
    struct work work = {0};
    long long slots;

    if (argc != 4 || parse_integer(argv[1], 1, MOST_SLOTS, &slots, NULL) < 0 ||
        parse_integer(argv[2], 1, 1000000000, &work.count, NULL) < 0) {
        fputs("Usage: spawn SLOTS COUNT PROGRAM\n", stderr);
        return 2;
    }
    work.program = argv[3];
    for (int slot = 0; slot < slots; slot++)
        if (pthread_create(&threads[slot], NULL, run_slot, &work) != 0)
            return 1;
    for (int slot = 0; slot < slots; slot++)
        pthread_join(threads[slot], NULL);
    return 0;
}
