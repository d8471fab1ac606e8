/* known_cost STEP...: uses what each step says, in order. Sizes are in MiB and times in seconds.
 *
 *   cpu=TIME      computes for that much CPU time
 *   threads=N     the same for each of N threads at once, in later steps
 *   idle=N        starts N threads that sleep
 *   hold=SIZE     takes memory;  share=SIZE takes shared memory;  free gives the latest back
 *   lock          locks the latest into memory, or exits with 1
 *   grow=SIZE     takes memory, at a MiB a millisecond at most
 *   map=FILE      maps a file, and touches all of it
 *   fork=N        N children do the later steps too, and are waited for at the end
 *   vfork=FILE    a child that borrows this memory waits for that file
 *   disown=N      N children do the later steps instead, and nobody waits for them
 *   sleep=TIME;  touch=FILE;  until=FILE waits for that file */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/error.h"

enum { MIB = 1 << 20, MOST_THREADS = 16, IDLE_STACK = 256 << 10 };

struct state {
    int threads;
    char *latest;
    size_t latest_size;
};

static double cpu_seconds(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void *compute(void *seconds)
{
    for (double end = cpu_seconds() + *(double *)seconds; cpu_seconds() < end;)
        ;
    return NULL;
}

static void compute_in_threads(int count, double seconds)
{
    pthread_t threads[MOST_THREADS];

    for (int i = 1; i < count; i++)
        pthread_create(&threads[i], NULL, compute, &seconds);
    compute(&seconds);
    for (int i = 1; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void *idle(void *context UNUSED)
{
    pause();
    return NULL;
}

static void start_idle_threads(int count)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, IDLE_STACK);
    for (int i = 0; i < count; i++)
        pthread_create(&thread, &attributes, idle, NULL);
    pthread_attr_destroy(&attributes);
}

static void map(struct state *state, size_t size, int flags, int file)
{
    state->latest_size = size;
    state->latest = mmap(NULL, size, file < 0 ? PROT_READ | PROT_WRITE : PROT_READ,
                         flags | MAP_POPULATE | (file < 0 ? MAP_ANONYMOUS : 0), file, 0);
    if (state->latest == MAP_FAILED)
        abort();
}

static void map_file(struct state *state, const char *path)
{
    int file = open(path, O_RDONLY);

    map(state, (size_t)lseek(file, 0, SEEK_END), MAP_SHARED, file);
    close(file);
}

static void lock_latest(const struct state *state)
{
    if (mlock(state->latest, state->latest_size) < 0)
        _exit(1);
}

static void grow(struct state *state, int mebibytes)
{
    for (int i = 0; i < mebibytes; i++) {
        map(state, MIB, MAP_PRIVATE, -1);
        usleep(1000);
    }
}

/* Returns whether this is the parent. */
static int make_children(int count)
{
    for (int i = 0; i < count; i++)
        if (fork() == 0)
            return 0;
    return 1;
}

static void wait_and_exit(void)
{
    while (wait(NULL) > 0)
        ;
    _exit(0);
}

static void disown_children(int count)
{
    signal(SIGCHLD, SIG_IGN);
    if (make_children(count))
        wait_and_exit(); /* returns once they are gone, but learns nothing of them */
}

static void wait_for_file(const char *path)
{
    while (access(path, F_OK) < 0)
        usleep(20000);
}

static int borrow(void *path)
{
    wait_for_file(path);
    return 0;
}

static void lend_memory(const char *path)
{
    alignas(16) char stack[IDLE_STACK];

    clone(borrow, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, (void *)path);
}

static void take_step(struct state *state, const char *name, const char *value)
{
    double number = strtod(value, NULL);

    if (strcmp(name, "cpu") == 0)
        compute_in_threads(state->threads, number);
    else if (strcmp(name, "threads") == 0 && number <= MOST_THREADS)
        state->threads = (int)number;
    else if (strcmp(name, "idle") == 0)
        start_idle_threads((int)number);
    else if (strcmp(name, "hold") == 0)
        map(state, (size_t)number * MIB, MAP_PRIVATE, -1);
    else if (strcmp(name, "share") == 0)
        map(state, (size_t)number * MIB, MAP_SHARED, -1);
    else if (strcmp(name, "free") == 0)
        munmap(state->latest, state->latest_size);
    else if (strcmp(name, "lock") == 0)
        lock_latest(state);
    else if (strcmp(name, "grow") == 0)
        grow(state, (int)number);
    else if (strcmp(name, "map") == 0)
        map_file(state, value);
    else if (strcmp(name, "fork") == 0)
        make_children((int)number);
    else if (strcmp(name, "vfork") == 0)
        lend_memory(value);
    else if (strcmp(name, "disown") == 0)
        disown_children((int)number);
    else if (strcmp(name, "sleep") == 0)
        usleep((useconds_t)(number * 1e6));
    else if (strcmp(name, "touch") == 0)
        close(creat(value, 0666));
    else if (strcmp(name, "until") == 0)
        wait_for_file(value);
    else
        abort();
}

int main(int argc, char **argv)
{
    struct state state = {.threads = 1};

    for (int i = 1; i < argc; i++) {
        char *value = argv[i];
        const char *name = strsep(&value, "=");

        take_step(&state, name, value ? value : "");
    }
    wait_and_exit();
}
