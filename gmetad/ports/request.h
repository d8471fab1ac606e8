/* The one line that a client of the query port sends:
 *
 *     [GET ]/[CLUSTER[/HOST[/METRIC]]][?filter=summary][ HTTP/1.x]
 *     [GET ]/status[?callback=NAME][ HTTP/1.x]                                                  */
#pragma once

#include <stdbool.h>

enum { REQUEST_MOST_BYTES = 4096 };

enum request_level { LEVEL_MEMBER, LEVEL_HOST, LEVEL_METRIC, REQUEST_LEVELS };

/* Zeroed, it asks for everything. */
struct request {
    bool is_http;
    bool wants_summary;
    bool wants_status;
    const char *callback;              /* may be NULL */
    const char *names[REQUEST_LEVELS]; /* NULL from where the path ends */
};

/* Cuts `line` into the parts that `request` points to. Returns -1 if it is no request. */
int request_parse(char *line, struct request *request);
