#include "carbon/line.h"

#include <ctype.h>
#include <string.h>

#include "base/json.h"

#define USUAL_PATH "%s.%h.%m"

/* A space or a line's end would let a name pass for a value, or for another line. Carbon hangs up
 * on a line that is not UTF-8. */
static void add_name(struct pack *out, const char *name, bool is_host, bool lowers)
{
    size_t start = out->size;

    pack_as_utf8(out, name, strlen(name));
    for (uint8_t *put = out->data + start; !out->failed && put < out->data + out->size; put++)
        *put = *put <= ' ' || (is_host && *put == '.') ? '_' : lowers ? tolower(*put) : *put;
}

void carbon_line(struct pack *out, const struct config *config, const struct series *series,
                 uint32_t time)
{
    const struct carbon_config *carbon = &config->carbon;
    bool lowers = !config->case_sensitive_hostnames;
    char room[NUMBER_TEXT_SIZE];

    if (carbon->prefix && *carbon->prefix) {
        add_name(out, carbon->prefix, false, lowers);
        pack_u8(out, '.');
    }
    for (const char *path = carbon->path && *carbon->path ? carbon->path : USUAL_PATH; *path;
         path++) {
        if (*path != '%' || !path[1] || !strchr("shm", path[1]))
            pack_u8(out, (uint8_t)*path <= ' ' ? '_' : (uint8_t)*path);
        else if (*++path == 'h')
            add_name(out, series->host->name, true, lowers);
        else
            add_name(out, *path == 's' ? series->host->cluster->name : series->metadata->name,
                     false, false);
    }

    const char *value = series_text(series, room);
    while (isspace((unsigned char)*value))
        value++;
    pack_u8(out, ' ');
    pack_as_utf8(out, value, strcspn(value, " \t\n\v\f\r"));
    pack_raw(out, room, (size_t)snprintf(room, sizeof room, " %u\n", time));
}
