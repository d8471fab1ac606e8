/* The hosts of a cluster and their load, as a gmond's XML gives them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

#include "base/array.h"
#include "base/error.h"

enum figure {
    CPU_NUM,
    PROC_RUN,
    PROC_TOTAL,
    LOAD_ONE,
    LOAD_FIVE,
    LOAD_FIFTEEN,
    CPU_USER,
    CPU_NICE,
    CPU_SYSTEM,
    CPU_IDLE,
    CPU_WIO,
    FIGURES,
};

struct roll_host {
    char *name;
    char *address;
    time_t reported;
    bool dead;
    bool gexec;
    double figures[FIGURES];
};

/* First the living, those with the most free CPUs at the top; then the dead, the latest first. */
struct roll {
    char *cluster;
    time_t localtime;
    ARRAY(struct roll_host) hosts;
    bool out_of_memory;
};

/* Blocks. Start `roll` zeroed, and release it whatever the result. */
int roll_fetch(const char *host, uint16_t port, struct roll *roll, struct error *error);
void roll_release(struct roll *roll);
