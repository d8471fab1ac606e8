#include "base/host_list.h"

#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DIGITS = 9 };
static const char SEPARATORS[] = ", \t\r\n";

struct expansion {
    const char *text, *end; /* of one word */
    char name[HOST_LIST_LONGEST_NAME + MOST_DIGITS + 1];
    size_t count;
    struct pack *names;
    struct error *error;
};

static int refuse(const struct expansion *expansion, int code, const char *why)
{
    size_t length = (size_t)(expansion->end - expansion->text);

    return error_set(expansion->error, code, "\"%.*s\" %s", (int)(length < 200 ? length : 200),
                     expansion->text, why);
}

/* Returns its digits, or 0 if there is none. */
static int take_number(const char **at, unsigned long *number)
{
    *at += strspn(*at, " ");

    size_t digits = strspn(*at, "0123456789");
    if (digits > MOST_DIGITS)
        return 0;
    *number = digits > 0 ? strtoul(*at, NULL, 10) : 0;
    *at += digits;
    *at += strspn(*at, " ");
    return (int)digits;
}

/* NOLINTBEGIN(misc-no-recursion): each level adds to the name, whose length is bounded */
static int expand_rest(struct expansion *expansion, const char *rest, size_t length);

/* `at` is the opening bracket. A range is as wide as its first number: 08-10 is 08, 09 and 10. */
static int expand_ranges(struct expansion *expansion, const char *at, size_t length)
{
    const char *close = strchr(at, ']');

    do {
        unsigned long first = 0, last;

        at++;
        int width = take_number(&at, &first);
        bool valid = width > 0 && close;
        last = first;
        if (*at == '-') {
            at++;
            valid &= take_number(&at, &last) > 0;
        }
        if (!valid || last < first || (*at != ',' && at != close))
            return refuse(expansion, EINVAL, "needs rising numbers in brackets, as in n[01-16,20]");
        for (unsigned long number = first; number <= last; number++) {
            int digits =
                snprintf(expansion->name + length, MOST_DIGITS + 1, "%0*lu", width, number);

            if (expand_rest(expansion, close + 1, length + (size_t)digits) < 0)
                return -1;
        }
    } while (at != close);
    return 0;
}

/* The name has `length` bytes so far. */
static int expand_rest(struct expansion *expansion, const char *rest, size_t length)
{
    for (; length <= HOST_LIST_LONGEST_NAME && rest < expansion->end; rest++) {
        if (*rest == '[')
            return expand_ranges(expansion, rest, length);
        if (*rest == ']')
            return refuse(expansion, EINVAL, "closes a bracket that is not open");
        expansion->name[length++] = *rest;
    }
    if (length > HOST_LIST_LONGEST_NAME)
        return refuse(expansion, E2BIG, "is too long for a name");
    if (++expansion->count > HOST_LIST_MOST_NAMES)
        return refuse(expansion, E2BIG, "takes the list over its limit of 65,536 names");
    expansion->name[length] = '\0';
    string_list_add(expansion->names, expansion->name);
    return 0;
}
/* NOLINTEND(misc-no-recursion) */

static const char *end_of_word(const char *at)
{
    for (bool in_brackets = false; *at && (in_brackets || !strchr(SEPARATORS, *at)); at++)
        in_brackets = *at == '[' || (in_brackets && *at != ']');
    return at;
}

int host_list_expand(const char *text, struct pack *names, struct error *error)
{
    struct expansion expansion = {.end = text, .names = names, .error = error};

    while (*(expansion.text = expansion.end + strspn(expansion.end, SEPARATORS))) {
        expansion.end = end_of_word(expansion.text);
        if (expand_rest(&expansion, expansion.text, 0) < 0)
            return -1;
    }
    if (names->failed)
        return error_no_memory(error);
    return expansion.count > 0 ? 0 : error_set(error, EINVAL, "the list is empty");
}

bool host_is_pattern(const char *name)
{
    return strpbrk(name, "*?");
}

bool host_matches(const char *name, const char *host)
{
    return (host_is_pattern(name) ? fnmatch(name, host, FNM_NOESCAPE) : strcmp(name, host)) == 0;
}

bool host_list_has(struct string_list names, const char *host)
{
    STRING_LIST_EACH (name, names)
        if (host_matches(name, host))
            return true;
    return false;
}
