#include "plugin/words.h"

#include <errno.h>
#include <string.h>

char *word_take(char **next, const char *ends, char *ended_by, struct error *error)
{
    char *word = *next + strspn(*next, WORD_BLANKS);
    char *from = word, *to = word;
    bool quoted = false;

    for (; *from && (quoted || !(strchr(WORD_BLANKS, *from) || strchr(ends, *from))); from++) {
        if (*from == '"')
            quoted = !quoted;
        else if (quoted && *from == '\\' && from[1])
            *to++ = *++from == 'n' ? '\n' : *from;
        else
            *to++ = *from;
    }
    if (quoted) {
        error_set(error, EINVAL, "a quote is not closed");
        return NULL;
    }
    *ended_by = *from;
    *next = *from ? from + 1 : from;
    *to = '\0';
    return word;
}

bool word_follows(char **next)
{
    *next += strspn(*next, WORD_BLANKS);
    return **next && **next != '#';
}
