/* Usage: many_threads PROCESSES THREADS
 * Processes of many threads that sleep, as a server's do. In each, one more wakes 20 times a second
 * for 0.1 ms. Each line of input says how many of the first one's threads are to be busy; those are
 * never the same as before. It all ends with the input, or after five minutes. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

enum { STACK_BYTES = 256 << 10, LIFE_SECONDS = 300 };

static sem_t calls;
static atomic_uint lines_read;

static void *sleep_until_called(void *nothing)
{
    while (sem_wait(&calls) == 0) {
        for (unsigned line = lines_read; line == lines_read;)
            continue;
    }
    return nothing;
}

static long long cpu_nanoseconds(void)
{
    struct timespec used;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return used.tv_sec * 1000000000LL + used.tv_nsec;
}

static void *tick(void *nothing)
{
    while (usleep(50000) == 0) {
        for (long long until = cpu_nanoseconds() + 100000; cpu_nanoseconds() < until;)
            continue;
    }
    return nothing;
}

static int start_threads(long count)
{
    pthread_attr_t small;
    pthread_t thread;

    alarm(LIFE_SECONDS);
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_BYTES);
    pthread_attr_setguardsize(&small, 0);
    for (long i = 0; i < count; i++) {
        if (pthread_create(&thread, &small, sleep_until_called, NULL) != 0)
            return -1;
    }
    if (pthread_create(&thread, &small, tick, NULL) != 0)
        return -1;
    puts("ready");
    return fflush(stdout);
}

int main(int count, char **words)
{
    char line[32];

    if (count != 3 || sem_init(&calls, 0, 0) < 0)
        return 2;

    long threads = strtol(words[2], NULL, 10);
    for (long left = strtol(words[1], NULL, 10); left > 1; left--) {
        if (fork() == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            if (start_threads(threads) == 0)
                pause();
            _exit(1);
        }
    }
    if (start_threads(threads) < 0)
        return 1;
    while (fgets(line, sizeof line, stdin)) {
        lines_read++;
        for (long busy = strtol(line, NULL, 10); busy > 0; busy--)
            sem_post(&calls);
    }
    _exit(0);
}
