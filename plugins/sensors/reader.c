#include "sensors/reader.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "sensors/discover.h"

/* While inputs are left after a turn, the next has twice as many threads. */
enum { TURN_MILLISECONDS = 100, TURNS = 10, STACK_BYTES = 256 << 10 };

struct probe {
    enum { IDLE, WAITING, READING, OVERDUE } state;
    bool has_text;
    char text[READING_SIZE];
    const char *fault; /* follows the input */
    struct probe *next;
    char input[];
};

struct reader {
    pthread_mutex_t mutex; /* guards all but the paths and the order of the probes */
    pthread_cond_t finished;
    struct probe *probes;
    struct probe *unstarted; /* none before it is waiting */
    size_t waiting, reading, threads;
};

struct reader *reader_create(void)
{
    struct reader *reader = malloc(sizeof *reader);

    if (reader)
        *reader = (struct reader){.mutex = PTHREAD_MUTEX_INITIALIZER,
                                  .finished = PTHREAD_COND_INITIALIZER};
    return reader;
}

void reader_destroy(struct reader *reader)
{
    if (!reader)
        return;
    pthread_mutex_lock(&reader->mutex);
    bool in_use = reader->threads > 0;
    pthread_mutex_unlock(&reader->mutex);
    if (in_use)
        return;
    for (struct probe *probe = reader->probes, *next; probe; probe = next) {
        next = probe->next;
        free(probe);
    }
    free(reader);
}

struct probe *reader_probe(struct reader *reader, const char *input, const char *fault)
{
    size_t input_size = strlen(input) + 1, fault_size = fault ? strlen(fault) + 1 : 0;
    struct probe *probe = reader->probes;

    while (probe && strcmp(probe->input, input) != 0)
        probe = probe->next;
    if (probe || !(probe = calloc(1, sizeof *probe + input_size + fault_size)))
        return probe;
    memcpy(probe->input, input, input_size);
    if (fault)
        probe->fault = memcpy(probe->input + input_size, fault, fault_size);
    probe->next = reader->probes;
    return reader->probes = probe;
}

void reader_ask(struct reader *reader, struct probe *probe)
{
    pthread_mutex_lock(&reader->mutex);
    if (probe->state == IDLE) {
        probe->state = WAITING;
        reader->waiting++;
    }
    reader->unstarted = reader->probes;
    pthread_mutex_unlock(&reader->mutex);
}

/* It lets go of the mutex meanwhile. */
static void read_probe(struct reader *reader, struct probe *probe)
{
    char text[READING_SIZE];

    probe->state = READING;
    reader->waiting--;
    reader->reading++;
    pthread_mutex_unlock(&reader->mutex);
    if (probe->fault && sensors_read_line(probe->fault, text, sizeof text)[0] == '1')
        text[0] = '\0';
    else
        sensors_read_line(probe->input, text, sizeof text);
    pthread_mutex_lock(&reader->mutex);
    reader->reading -= probe->state == READING;
    probe->state = IDLE;
    probe->has_text = true;
    memcpy(probe->text, text, sizeof text);
}

static void *work(void *context)
{
    struct reader *reader = context;

    pthread_mutex_lock(&reader->mutex);
    for (struct probe *probe; (probe = reader->unstarted);) {
        reader->unstarted = probe->next;
        if (probe->state == WAITING)
            read_probe(reader, probe);
    }
    reader->threads--;
    pthread_cond_signal(&reader->finished);
    pthread_mutex_unlock(&reader->mutex);
    return NULL;
}

static void start_threads(struct reader *reader, size_t count)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    for (size_t i = 0; i < count && i < reader->waiting; i++)
        reader->threads += pthread_create(&thread, &attributes, work, reader) == 0;
    pthread_attr_destroy(&attributes);
}

/* Returns whether all are read. */
static bool wait_a_turn(struct reader *reader)
{
    enum { BILLION = 1000000000 };
    struct timespec end;

    clock_gettime(CLOCK_MONOTONIC, &end);
    end.tv_nsec += TURN_MILLISECONDS * 1000000L;
    end.tv_sec += end.tv_nsec / BILLION;
    end.tv_nsec %= BILLION;
    while (reader->waiting + reader->reading > 0) {
        if (pthread_cond_clockwait(&reader->finished, &reader->mutex, CLOCK_MONOTONIC, &end) != 0)
            return false;
    }
    return true;
}

void reader_run(struct reader *reader)
{
    pthread_mutex_lock(&reader->mutex);
    for (int turn = 0; turn < TURNS; turn++) {
        start_threads(reader, (size_t)1 << turn);
        if (wait_a_turn(reader))
            break;
    }

    /* No later run waits for these. Should one end, its reading is still taken. */
    for (struct probe *probe = reader->probes; probe; probe = probe->next) {
        if (probe->state == READING)
            probe->state = OVERDUE;
    }
    reader->reading = 0;
    pthread_mutex_unlock(&reader->mutex);
}

bool reader_take(struct reader *reader, struct probe *probe, char text[READING_SIZE])
{
    pthread_mutex_lock(&reader->mutex);
    bool has_text = probe->has_text;
    memcpy(text, probe->text, READING_SIZE);
    probe->has_text = false;
    pthread_mutex_unlock(&reader->mutex);
    return has_text;
}
