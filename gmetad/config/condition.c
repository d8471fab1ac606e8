#include "config/condition.h"

#include <errno.h>
#include <string.h>
#include <strings.h>

#include "base/parse.h"

#define BLANKS " \t"
#define COMPARISON_BYTES "<>=!"

static char *next_word(char **rest)
{
    return strtok_r(NULL, BLANKS, rest);
}

static int read_comparison(const char *text, size_t length, struct condition *condition,
                           struct error *error)
{
    static const struct {
        const char *text;
        bool below, equal, above;
    } known[] = {{"<", 1, 0, 0}, {"<=", 1, 1, 0}, {"==", 0, 1, 0}, {"=", 0, 1, 0},
                 {">", 0, 0, 1}, {">=", 0, 1, 1}, {"!=", 1, 0, 1}};

    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (strlen(known[i].text) == length && strncmp(text, known[i].text, length) == 0) {
            condition->below = known[i].below;
            condition->equal = known[i].equal;
            condition->above = known[i].above;
            return 0;
        }
    }
    return error_set(error, EINVAL, "\"%.*s\" is none of < <= == != >= >", (int)length, text);
}

/* A '!' that no '=' follows is part of a pattern, as in fan[!0]. */
static char *find_comparison(char *text)
{
    char *found = strpbrk(text, "<>=");

    return found && found > text && found[-1] == '!' ? found - 1 : found;
}

static int read_subject(char *text, struct condition *condition, char **rest, struct error *error)
{
    char *comparison = find_comparison(text);

    if (!comparison) {
        const char *word = strtok_r(text, BLANKS, rest);

        if (word && strcasecmp(word, "down") == 0)
            return 0;
        return error_set(error, EINVAL, "the condition is not like \"cpu_temp > 85\" or \"down\"");
    }

    size_t length = strspn(comparison, COMPARISON_BYTES);
    if (read_comparison(comparison, length, condition, error) < 0)
        return -1;

    const char *number = strtok_r(comparison + length, BLANKS, rest);
    while (comparison > text && strchr(BLANKS, comparison[-1]))
        comparison--;
    *comparison = '\0';
    condition->metric = text + strspn(text, BLANKS);
    if (!*condition->metric || !number)
        return error_set(error, EINVAL, "a comparison needs a metric and a number");
    return parse_real(number, &condition->threshold, error);
}

int condition_parse(char *text, struct condition *condition, struct error *error)
{
    char *rest;

    *condition = (struct condition){.host = "*", .cluster = "*"};
    if (read_subject(text, condition, &rest, error) < 0)
        return -1;
    for (const char *word; (word = next_word(&rest));) {
        const char *argument = next_word(&rest);

        if (argument && strcasecmp(word, "on") == 0)
            condition->host = argument;
        else if (argument && strcasecmp(word, "in") == 0)
            condition->cluster = argument;
        else if (!argument || strcasecmp(word, "for") != 0)
            return error_set(error, EINVAL, "at \"%s\": expected for 30s, on HOST or in CLUSTER",
                             word);
        else if (parse_duration(argument, &condition->seconds, error) < 0)
            return -1;
    }
    return 0;
}

bool condition_is_met(const struct condition *condition, double value)
{
    return (condition->below && value < condition->threshold) ||
           (condition->equal && value == condition->threshold) ||
           (condition->above && value > condition->threshold);
}
