/* A program whose first argument names one of its scenarios, which every rank then plays. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "vagus/runtime.h"

#define CHECK(condition) ((condition) ? (void)0 : check_failed(__FILE__, __LINE__, #condition))
#define CHECK_FAILS(call, code) CHECK((call) == -1 && errno == (code))
#define CHECK_SAYS(part) CHECK(strstr(vagus_last_error(), part))

_Noreturn void check_failed(const char *file, int line, const char *condition);

struct scenario {
    const char *name;
    void (*play)(char **arguments);
};

/* Each table ends with an empty entry. */
int scenario_main(const struct scenario *const *tables, char **argv);

/* vagus_init that cannot fail, and that insists on at least that many ranks. */
struct vagus_group *join_job(int fewest);

void *allocate(size_t size);
uint64_t next_random(uint64_t *seed);
double seconds_now(void);

/* For a test that steers the ranks: a line at once on the output, and a file to wait for. */
void announce(const char *format, ...) __attribute__((format(printf, 1, 2)));
void await_file(const char *path);
void touch(const char *path);
