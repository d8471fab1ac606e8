#include "http/reply.h"

#include <ctype.h>
#include <microhttpd.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

#include "base/json.h"

enum { SHORTEST_WORTH_COMPRESSING = 1024, GZIP_WINDOW_BITS = 16 + MAX_WBITS, MEMORY_LEVEL = 8 };

/* Bodies longer than this are compressed for speed, not for size. */
enum { LONG_BODY = 64 << 10 };

/* Enough for a time of day to the millisecond, and too few to show a double's rounding. */
enum { JSON_DIGITS = 14 };

static const char content_policy[] =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'; "
    "require-trusted-types-for 'script'";

void text_add(struct pack *out, const char *text)
{
    pack_text(out, text);
}

void text_format(struct pack *out, const char *format, ...)
{
    char text[sizeof(struct error)];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    text_add(out, text);
}

void text_add_encoded(struct pack *out, const char *text)
{
    for (const char *c = text; *c; c++)
        text_format(out, isalnum((unsigned char)*c) || strchr("-._", *c) ? "%c" : "%%%02X",
                    (unsigned char)*c);
}

static int append(const char *text, size_t size, void *out)
{
    pack_raw(out, text, size);
    return 0;
}

void reply_offer(struct reply *reply, const char *file_name)
{
    char name[128];
    size_t length = 0;

    for (const char *c = file_name; *c && length + 1 < sizeof name; c++)
        if (isalnum((unsigned char)*c) || strchr("._", *c))
            name[length++] = *c;
        else if (length > 0 && name[length - 1] != '-')
            name[length++] = '-';
    name[length] = '\0';
    snprintf(reply->disposition, sizeof reply->disposition, "attachment; filename=\"%s\"", name);
}

void reply_add_json(struct reply *reply, json_t *value)
{
    if (json_dump_callback(value, append, &reply->body,
                           JSON_COMPACT | JSON_ENCODE_ANY | JSON_REAL_PRECISION(JSON_DIGITS)) < 0)
        reply->body.failed = true;
    json_decref(value);
    reply->type = TYPE_JSON;
}

int reply_take_json(struct reply *reply, json_t *answer, struct error *error)
{
    reply_add_json(reply, answer);
    text_add(&reply->body, "\n");
    return reply->body.failed ? error_no_memory(error) : 0;
}

void reply_set_error(struct reply *reply, unsigned status, const char *message)
{
    pack_release(&reply->body);
    *reply = (struct reply){.status = status};
    reply_take_json(reply, json_pack("{so}", "error", json_of_text(message)), NULL);
}

void reply_compress(struct reply *reply)
{
    z_stream stream = {.next_in = reply->body.data, .avail_in = (uInt)reply->body.size};
    int level = reply->body.size > LONG_BODY ? Z_BEST_SPEED : Z_DEFAULT_COMPRESSION;
    struct pack packed = {0};

    if (reply->body.size < SHORTEST_WORTH_COMPRESSING || reply->body.size > UINT32_MAX / 2 ||
        deflateInit2(&stream, level, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return;
    stream.avail_out = (uInt)deflateBound(&stream, reply->body.size);
    stream.next_out = pack_extend(&packed, stream.avail_out);
    if (stream.next_out && deflate(&stream, Z_FINISH) == Z_STREAM_END) {
        pack_release(&reply->body);
        pack_raw(&reply->body, packed.data, stream.total_out);
        reply->gzipped = true;
    }
    pack_release(&packed);
    deflateEnd(&stream);
}

bool client_takes_gzip(struct MHD_Connection *connection)
{
    const char *codings =
        MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_ACCEPT_ENCODING);
    const char *gzip = codings ? strcasestr(codings, "gzip") : NULL;

    if (!gzip)
        return false;
    const char *weight = memchr(gzip, '=', strcspn(gzip, ","));
    return !weight || strtod(weight + 1, NULL) > 0;
}

int reply_add_headers(const struct reply *reply, struct MHD_Response *response)
{
    const char *const headers[][2] = {
        {"Content-Type", reply->type},
        {"Content-Encoding", reply->gzipped ? "gzip" : NULL},
        {"Content-Disposition", *reply->disposition ? reply->disposition : NULL},
        {"Retry-After", reply->status == MHD_HTTP_SERVICE_UNAVAILABLE ? "1" : NULL},
        {"Cache-Control", "no-cache"},
        {"Vary", "Accept-Encoding"},
        {"Content-Security-Policy", content_policy},
        {"X-Content-Type-Options", "nosniff"},
        {"Referrer-Policy", "no-referrer"},
    };

    for (size_t i = 0; i < sizeof headers / sizeof *headers; i++)
        if (headers[i][1] && !MHD_add_response_header(response, headers[i][0], headers[i][1]))
            return -1;
    return 0;
}

int reply_send(const struct reply *reply, struct MHD_Connection *connection, const char *header,
               const char *value)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(reply->body.size, reply->body.data, MHD_RESPMEM_MUST_COPY);

    if (!response)
        return -1;
    bool sent = reply_add_headers(reply, response) == 0 &&
                (!header || MHD_add_response_header(response, header, value)) &&
                MHD_queue_response(connection, reply->status, response);
    MHD_destroy_response(response);
    return sent ? 0 : -1;
}

int reply_refuse(struct MHD_Connection *connection, unsigned status, const char *format, ...)
{
    struct reply reply = {0};
    struct error why;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(why.text, sizeof why.text, format, arguments);
    va_end(arguments);
    reply_set_error(&reply, status, why.text);
    int result = reply_send(&reply, connection,
                            status == MHD_HTTP_METHOD_NOT_ALLOWED ? "Allow" : NULL, "GET, HEAD");
    pack_release(&reply.body);
    return result;
}
