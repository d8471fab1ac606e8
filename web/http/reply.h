/* The body of an answer, and the headers that every answer has. */
#pragma once

#include <jansson.h>

#include "base/error.h"
#include "base/pack.h"

struct MHD_Connection;
struct MHD_Response;

#define TYPE_JSON "application/json"
#define TYPE_CSV "text/csv; charset=utf-8"
#define TYPE_TEXT "text/plain; charset=utf-8"

struct reply {
    unsigned status;
    const char *type;
    char disposition[160]; /* empty unless it is a download */
    struct pack body;
    bool gzipped;
};

void text_add(struct pack *out, const char *text);
void text_format(struct pack *out, const char *format, ...) PRINTF_LIKE(2);

/* As a name or a value in an address. */
void text_add_encoded(struct pack *out, const char *text);

/* Makes it a download. What does not belong in a file's name becomes a dash. */
void reply_offer(struct reply *reply, const char *file_name);

/* Appends JSON to the body, and releases it. NULL stands for a lack of memory. */
void reply_add_json(struct reply *reply, json_t *value);

/* Writes the body, and releases `answer`. NULL stands for a lack of memory. */
int reply_take_json(struct reply *reply, json_t *answer, struct error *error);

/* Replaces the reply by {"error": message}. */
void reply_set_error(struct reply *reply, unsigned status, const char *message);

/* Leaves a body as it is when that is short, or memory is. */
void reply_compress(struct reply *reply);

bool client_takes_gzip(struct MHD_Connection *connection);

/* Returns -1 if memory has run out. */
int reply_add_headers(const struct reply *reply, struct MHD_Response *response);

/* Sends a copy of a reply, with one more header unless `header` is NULL. */
int reply_send(const struct reply *reply, struct MHD_Connection *connection, const char *header,
               const char *value);
int reply_refuse(struct MHD_Connection *connection, unsigned status, const char *format, ...)
    PRINTF_LIKE(3);
