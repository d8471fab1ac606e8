/* Standard output and error, written in large pieces and in the order given, under a status line
 * that keeps out of their way. */
#pragma once

#include "base/error.h"
#include "base/pack.h"
#include "control/control.h"

/* Start it zeroed, and call screen_open. */
struct screen {
    int failure; /* an errno, after which tasks' output is dropped; EINTR if a signal cut it off */
    bool is_terminal[2];
    struct pack unwritten;
    enum control_stream stream; /* of that */
    bool in_line;               /* output has left the cursor in the middle of a line */
    bool status_shown;
};

void screen_open(struct screen *screen);
void screen_close(struct screen *screen);

void screen_write(struct screen *screen, enum control_stream stream, const void *bytes,
                  size_t size);
void screen_flush(struct screen *screen);

/* A line of ours, after all output so far. */
void screen_say(struct screen *screen, const char *format, ...) PRINTF_LIKE(2);

/* How wide a status line may be now; 0 in the background or after half a line. */
unsigned screen_status_width(const struct screen *screen);
void screen_show_status(struct screen *screen, const char *text);
