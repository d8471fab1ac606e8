/* The one line of /proc/loadavg. */
#pragma once

#include "collect/kernel_file.h"

struct load_line {
    double averages[3];
    uint64_t runnable; /* threads, the reader among them */
    uint64_t threads;
    uint64_t newest_id; /* of a process or thread */
};

int load_line_read(struct kernel_file *loadavg, struct load_line *line);
