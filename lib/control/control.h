/* The enumerations of the control socket's messages, which vagus.proto describes. The numbers are
 * sent, so they never change. */
#pragma once

#include <stdint.h>

enum control_watch {
    WATCH_IN_ORDER = 1 << 0,      /* results by index, not as they come */
    WATCH_NO_OUTPUT = 1 << 1,     /* results with their sizes, and no Output */
    WATCH_NO_RESULTS = 1 << 2,    /* neither: for one who only waits */
    WATCH_SO_FAR = 1 << 3,        /* Ended, with the present state, follows what there is now */
    WATCH_OUT_OF_MEMORY = 1 << 4, /* only the results of tasks that ran out of memory */
    WATCH_UNSUCCESSFUL = 1 << 5,  /* of an ended job, by index: only those that did not succeed,
                                   * and as cancelled ones also those that never ran */
    WATCH_IN_BACKGROUND = 1 << 6, /* the task that watches is not held up by the job */
};

enum control_stream { STREAM_OUTPUT = 0, STREAM_ERRORS = 1 };

/* In place of a task's number, which is always lower. */
#define CONTROL_NONE UINT32_MAX
