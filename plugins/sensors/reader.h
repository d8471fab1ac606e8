/* Reads the sensors' files on threads, so that one whose driver blocks costs only itself. */
#pragma once

#include <stdbool.h>

enum { READING_SIZE = 32 };

struct reader;

/* An input. It lasts as long as its reader. */
struct probe;

struct reader *reader_create(void);

/* A reader with a read that still blocks is left to the end of the process. */
void reader_destroy(struct reader *reader);

/* Finds it by `input`, or adds it. `fault`, which may be NULL, is a file that reads 1 while the
 * input is void. */
struct probe *reader_probe(struct reader *reader, const char *input, const char *fault);

/* Has it read by the next reader_run, unless its last read is still going on. */
void reader_ask(struct reader *reader, struct probe *probe);

/* Waits for those that were asked for, but not for longer than a second. */
void reader_run(struct reader *reader);

/* Takes what has been read since the last call: "" if the input is void. Returns false if no read
 * has ended. */
bool reader_take(struct reader *reader, struct probe *probe, char text[READING_SIZE]);
