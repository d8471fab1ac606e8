#include "control/request/halt.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool take(const char **text, const char *word)
{
    size_t length = strlen(word);
    bool found = strncasecmp(*text, word, length) == 0;

    if (found)
        *text += length;
    return found;
}

static bool take_rule(const char *text, Pb__JobSpec *spec)
{
    if (take(&text, "now,"))
        spec->halt_when = HALT_NOW;
    else if (take(&text, "soon,"))
        spec->halt_when = HALT_SOON;
    else
        return false;

    if (take(&text, "fail="))
        spec->halt_on = HALT_ON_FAILURE;
    else if (take(&text, "success="))
        spec->halt_on = HALT_ON_SUCCESS;
    else if (take(&text, "done="))
        spec->halt_on = HALT_ON_END;
    else
        return false;

    char *end;
    double amount = strtod(text, &end);
    if (strcmp(end, "%") == 0 && amount > 0 && amount <= 100)
        spec->halt_percent = amount;
    else if (!*end && amount >= 1 && amount <= JOB_MAX_TASKS && amount == (uint32_t)amount)
        spec->halt_count = (uint32_t)amount;
    else
        return false;
    return true;
}

int halt_parse(const char *text, Pb__JobSpec *spec, struct error *error)
{
    spec->halt_when = HALT_NEVER;
    spec->halt_on = HALT_ON_FAILURE;
    spec->halt_count = 0;
    spec->halt_percent = 0;
    if (strcasecmp(text, "never") == 0 || strcmp(text, "0") == 0)
        return 0;
    if (strcmp(text, "1") == 0)
        text = "soon,fail=1";
    if (strcmp(text, "2") == 0)
        text = "now,fail=1";
    if (take_rule(text, spec))
        return 0;
    return error_set(error, EINVAL,
                     "\"%s\" is not now or soon, a comma, then fail, success or done with a count, "
                     "as in now,fail=1 or soon,done=50%%",
                     text);
}
