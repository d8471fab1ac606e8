#include "input/columns.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

void columns_release(struct columns *columns)
{
    if (columns->has_pattern)
        regfree(&columns->pattern);
    columns->has_pattern = false;
}

static int compile(regex_t *compiled, const char *pattern)
{
    struct pack plain = {0};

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

    int code = plain.failed ? REG_ESPACE : regcomp(compiled, (char *)plain.data, REG_EXTENDED);
    pack_release(&plain);
    return code;
}

/* The one byte that the pattern stands for, or NUL. */
static char find_separator(const char *pattern)
{
    if (strcmp(pattern, "\\t") == 0)
        return '\t';
    if (pattern[0] == '\\' && ispunct((uint8_t)pattern[1]))
        pattern++;
    return (char)(strlen(pattern) == 1 ? pattern[0] : '\0');
}

int columns_set_pattern(struct columns *columns, const char *pattern, struct error *error)
{
    char cause[128];

    columns_release(columns);

    int code = compile(&columns->pattern, pattern);
    if (code != 0) {
        regerror(code, &columns->pattern, cause, sizeof cause);
        return error_set(error, EINVAL, "\"%s\" is no regular expression: %s", pattern, cause);
    }
    columns->has_pattern = true;
    columns->separator = find_separator(pattern);
    if (!columns->has_trim)
        columns->trims_left = columns->trims_right = true;
    if (regexec(&columns->pattern, "", 0, NULL, 0) == 0)
        return error_set(error, EINVAL, "\"%s\" matches even nothing; put \\ before a | or *",
                         pattern);
    return 0;
}

int columns_set_trim(struct columns *columns, const char *sides, struct error *error)
{
    if (strcmp(sides, "n") != 0 && (!sides[0] || sides[strspn(sides, "lr")]))
        return error_set(error, EINVAL, "\"%s\" is not n, l, r or lr", sides);
    columns->has_trim = true;
    columns->trims_left = strchr(sides, 'l');
    columns->trims_right = strchr(sides, 'r');
    return 0;
}

static void add_trimmed(const struct columns *columns, const char *start, const char *end,
                        struct pack *arguments)
{
    while (columns->trims_left && start < end && isblank((uint8_t)*start))
        start++;
    while (columns->trims_right && start < end && isblank((uint8_t)end[-1]))
        end--;
    pack_raw(arguments, start, (size_t)(end - start));
    pack_u8(arguments, '\0');
}

void columns_split(const struct columns *columns, const char *item, struct pack *arguments)
{
    regoff_t start = 0, end = (regoff_t)strlen(item);

    while (columns->has_pattern) {
        regmatch_t match = {start, end};

        if (regexec(&columns->pattern, item, 1, &match, REG_STARTEND) != 0 ||
            match.rm_eo == match.rm_so)
            break;
        add_trimmed(columns, item + start, item + match.rm_so, arguments);
        start = match.rm_eo;
    }
    add_trimmed(columns, item + start, item + end, arguments);
}
