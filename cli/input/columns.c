#include "input/columns.h"

#include <errno.h>
#include <string.h>

int columns_compile(regex_t *separator, const char *pattern, struct error *error)
{
    struct pack plain = {0};
    char cause[128];

    for (const char *next = pattern; *next; next++) {
        if (next[0] == '\\' && next[1] == 't') {
            pack_u8(&plain, '\t');
            next++;
        } else {
            if (next[0] == '\\' && next[1])
                pack_u8(&plain, (uint8_t)*next++);
            pack_u8(&plain, (uint8_t)*next);
        }
    }
    pack_u8(&plain, '\0');

    int code = plain.failed ? REG_ESPACE : regcomp(separator, (char *)plain.data, REG_EXTENDED);
    pack_release(&plain);
    if (code != 0) {
        regerror(code, separator, cause, sizeof cause);
        return error_set(error, EINVAL, "\"%s\" is no regular expression: %s", pattern, cause);
    }
    if (regexec(separator, "", 0, NULL, 0) != 0)
        return 0;
    regfree(separator);
    return error_set(error, EINVAL, "\"%s\" matches even nothing; put \\ before a | or *", pattern);
}

static void add_trimmed(struct pack *arguments, const char *start, const char *end)
{
    while (start < end && strchr(" \t", *start))
        start++;
    while (start < end && strchr(" \t", end[-1]))
        end--;
    pack_raw(arguments, start, (size_t)(end - start));
    pack_u8(arguments, '\0');
}

void columns_split(const regex_t *separator, const char *line, struct pack *arguments)
{
    regoff_t start = 0, end = (regoff_t)strlen(line);

    for (;;) {
        regmatch_t match = {start, end};

        if (regexec(separator, line, 1, &match, REG_STARTEND) != 0 || match.rm_eo == match.rm_so)
            break;
        add_trimmed(arguments, line + start, line + match.rm_so);
        start = match.rm_eo;
    }
    add_trimmed(arguments, line + start, line + end);
}
