#include "http/assets.h"

#include <microhttpd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "http/reply.h"

struct assets {
    size_t count;
    struct reply compressed[]; /* made when first asked for */
};

static const char *type_of(const char *path)
{
    static const char *const types[][2] = {
        {".html", "text/html; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".svg", "image/svg+xml"},
        {".yaml", "application/yaml"},
    };
    const char *extension = strrchr(path, '.');

    for (size_t i = 0; extension && i < sizeof types / sizeof *types; i++)
        if (strcmp(extension, types[i][0]) == 0)
            return types[i][1];
    return TYPE_TEXT;
}

static int send_file(const struct embedded_file *file, struct reply *compressed,
                     struct MHD_Connection *connection)
{
    size_t size = (size_t)(file->end - file->start);
    struct reply reply = {.status = MHD_HTTP_OK,
                          .type = type_of(file->path),
                          .body = {.data = (uint8_t *)file->start, .size = size}};

    if (client_takes_gzip(connection)) {
        if (!compressed->status) {
            *compressed = (struct reply){.status = reply.status, .type = reply.type};
            pack_raw(&compressed->body, file->start, size);
            reply_compress(compressed);
        }
        if (!compressed->body.failed)
            reply = *compressed;
    }

    char tag[sizeof "W/\"12345678\""];
    snprintf(tag, sizeof tag, "W/\"%08x\"", (unsigned)crc32_z(0, file->start, size));
    const char *cached = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "If-None-Match");
    if (cached && strstr(cached, tag))
        reply.status = MHD_HTTP_NOT_MODIFIED;
    return reply_send(&reply, connection, "ETag", tag);
}

int assets_send(struct assets *assets, struct MHD_Connection *connection, const char *path)
{
    if (strcmp(path, "/") == 0 || strcmp(path, "/index.php") == 0)
        path = "/index.html";
    for (size_t i = 0; i < assets->count; i++)
        if (strcmp(path, embedded_files[i].path) == 0)
            return send_file(&embedded_files[i], &assets->compressed[i], connection);
    return reply_refuse(connection, MHD_HTTP_NOT_FOUND, "there is nothing at %.200s", path);
}

struct assets *assets_create(void)
{
    size_t count = 0;

    while (embedded_files[count].path)
        count++;
    struct assets *assets = calloc(1, sizeof *assets + count * sizeof *assets->compressed);
    if (assets)
        assets->count = count;
    return assets;
}

void assets_destroy(struct assets *assets)
{
    for (size_t i = 0; assets && i < assets->count; i++)
        pack_release(&assets->compressed[i].body);
    free(assets);
}
