/* Finds the temperature, fan and power inputs of hwmon and of the thermal zones, and names them.
 * No name depends on the number of an hwmon folder, which may change at each boot. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum sensor_kind { SENSOR_TEMPERATURE, SENSOR_FAN, SENSOR_POWER, SENSOR_KINDS };

enum { SENSOR_WORD_SIZE = 48 };

struct sensor {
    enum sensor_kind kind;
    bool is_cpu;
    char name[200];
    char title[160];
    char chip[SENSOR_WORD_SIZE];
    char address[SENSOR_WORD_SIZE]; /* of a chip that shares its name with another; or "" */
    char label[SENSOR_WORD_SIZE + 16];
    char *input;
    char *fault;         /* a file that reads 1 while the input is void; or NULL */
    struct probe *probe; /* the caller's; NULL at first */
};

struct sensors {
    struct sensor *items;
    size_t count;
};

/* Replaces the content of `sensors`, which starts zeroed. Fails only for want of memory. */
int sensors_discover(struct sensors *sensors, const char *sys_root);
void sensors_release(struct sensors *sensors);

/* The first line of a file. Returns `text`, which is "" if it cannot be read. */
char *sensors_read_line(const char *path, char *text, size_t size);
