#include "ports/request.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define HTTP_METHOD "GET "

static int decode(char *name)
{
    char *put = name;

    for (const char *next = name; *next; put++) {
        if (*next != '%') {
            *put = *next++;
            continue;
        }
        if (!isxdigit((unsigned char)next[1]) || !isxdigit((unsigned char)next[2]))
            return -1;
        if (!(*put = (char)strtol((char[]){next[1], next[2], '\0'}, NULL, 16)))
            return -1;
        next += strlen("%00");
    }
    *put = '\0';
    return 0;
}

/* It is echoed as a script, so it may be a name and nothing else. */
static bool is_identifier(const char *text)
{
    for (; *text; text++)
        if (!isalnum((unsigned char)*text) && !strchr("_$.", *text))
            return false;
    return true;
}

static int read_parameters(char *parameters, struct request *request)
{
    for (const char *parameter; (parameter = strsep(&parameters, "&"));) {
        const char *callback = skip_prefix(parameter, "callback=");

        request->wants_summary |= strcmp(parameter, "filter=summary") == 0;
        if (callback && !is_identifier(callback))
            return -1;
        if (callback && *callback)
            request->callback = callback;
    }
    return 0;
}

int request_parse(char *line, struct request *request)
{
    *request = (struct request){.is_http = starts_with(line, HTTP_METHOD)};
    line[strcspn(line, "\r\n")] = '\0';
    if (request->is_http) {
        char *version = strrchr(line, ' ');

        line += strlen(HTTP_METHOD);
        if (version >= line && starts_with(version, " HTTP/"))
            *version = '\0';
    }
    if (*line++ != '/' || (!request->is_http && strchr(line, '%')))
        return -1;

    char *path = strsep(&line, "?");
    if (read_parameters(line, request) < 0)
        return -1;
    request->wants_status = strcmp(path, "status") == 0;
    for (int level = 0; level < REQUEST_LEVELS && path && *path; level++) {
        /* A metric's name may hold slashes. */
        char *name = level == LEVEL_METRIC ? path : strsep(&path, "/");
        size_t length = strlen(name);

        if (length > 0 && name[length - 1] == '/')
            name[length - 1] = '\0';
        if (decode(name) < 0)
            return -1;
        request->names[level] = name;
    }
    return 0;
}
