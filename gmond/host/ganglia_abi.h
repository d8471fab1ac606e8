/* The binary interface of Ganglia 3.1 to 3.7's C modules: their layouts, under our names. */
#pragma once

#include <apr_pools.h>
#include <apr_tables.h>
#include <stdint.h>
#include <sys/time.h>

#include "base/error.h"

enum { GANGLIA_ABI_VERSION = 20080913, GANGLIA_ABI_MAGIC = 0x474D3332, GANGLIA_TEXT_SIZE = 64 };

enum ganglia_type {
    GANGLIA_UNKNOWN,
    GANGLIA_STRING,
    GANGLIA_UINT16,
    GANGLIA_INT16,
    GANGLIA_UINT32,
    GANGLIA_INT32,
    GANGLIA_FLOAT,
    GANGLIA_DOUBLE,
};

union ganglia_value {
    int16_t int16;
    uint16_t uint16;
    int32_t int32;
    uint32_t uint32;
    float single;
    double real;
    char text[GANGLIA_TEXT_SIZE];
};

/* The last of an array has no name. */
struct ganglia_metric {
    int key;
    const char *name;
    int tmax;
    enum ganglia_type type;
    const char *units;
    const char *slope;
    const char *format;
    int message_size;
    const char *summary;
    apr_table_t *extras;
};

struct ganglia_parameter {
    char *name;
    char *value;
};

struct ganglia_module {
    int version;
    int minor_version;
    const char *source_file;
    void *library;
    const char *name;
    const char *metric_name;
    const char *params;
    apr_array_header_t *parameters;
    struct cfg_t *configuration;
    struct ganglia_module *next;
    unsigned long magic;
    int (*start)(apr_pool_t *pool);
    void (*stop)(void);
    const struct ganglia_metric *metrics;
    union ganglia_value (*read)(int index);
};

/* A file that update_file reads at most once in `threshold` seconds. */
struct ganglia_file {
    struct timeval last_read;
    float threshold;
    const char *path;
    char *buffer;
    size_t buffer_size;
};

/* What modules call in libganglia, by these names. libganglia.list exports them. */

void debug_msg(const char *format, ...) PRINTF_LIKE(1);
int get_debug_msg_level(void);
void set_debug_msg_level(int level);

void err_msg(const char *format, ...) PRINTF_LIKE(1);
void err_ret(const char *format, ...) PRINTF_LIKE(1);
_Noreturn void err_quit(const char *format, ...) PRINTF_LIKE(1);
_Noreturn void err_sys(const char *format, ...) PRINTF_LIKE(1);
_Noreturn void err_dump(const char *format, ...) PRINTF_LIKE(1);

char *skip_whitespace(const char *text);
char *skip_token(const char *text);
float timediff(const struct timeval *later, const struct timeval *earlier);

/* Fills `*buffer`, which has `size` bytes; or if that is NULL, allocates it for the whole file.
 * Returns the length, or -1. */
int slurpfile(const char *path, char **buffer, int size);
char *update_file(struct ganglia_file *file);
