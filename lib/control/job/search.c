#include "control/job/search.h"

#include <stdlib.h>
#include <string.h>

#include "base/fold.h"

static uint64_t number_of(const char *word)
{
    return word[strspn(word, "0123456789")] ? 0 : strtoull(word, NULL, 10);
}

struct job_search job_search_of(const char *text)
{
    struct job_search search = {0};
    char folded[JOB_SEARCH_SIZE - 1], *rest = fold_case(text, folded, sizeof folded);
    char *end = search.words;

    for (const char *word; (word = strsep(&rest, " \t"));) {
        if (word[0] == '#' && number_of(word + 1))
            search.id = number_of(word + 1);
        else if (word[0])
            end = stpcpy(end, word) + 1;
    }
    return search;
}

static bool has_word(const char *text, const char *word)
{
    char folded[4 * JOB_SEARCH_SIZE];

    return strstr(fold_case(text, folded, sizeof folded), word);
}

bool job_search_finds(const struct job_search *search, uint64_t id, const char *name,
                      const char *user, const char *state)
{
    if (search->id && search->id != id)
        return false;
    for (const char *word = search->words; *word; word += strlen(word) + 1)
        if (!has_word(name, word) && !has_word(user, word) && !strstr(state, word) &&
            number_of(word) != id)
            return false;
    return true;
}
