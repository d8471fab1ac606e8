#include "http/parameter.h"

#include <errno.h>
#include <string.h>

#include "base/parse.h"

static int place_among(const char *word, const char *words)
{
    for (int place = 0; *words; place++) {
        size_t length = strcspn(words, " ");

        if (length == strlen(word) && strncmp(word, words, length) == 0)
            return place;
        words += length + (words[length] == ' ');
    }
    return -1;
}

const char *parameter(const struct request *request, const char *name)
{
    STRING_LIST_EACH_PAIR (given, value, request_parameters(request))
        if (strcmp(given, name) == 0)
            return value;
    return NULL;
}

const char *parameter_required(const struct request *request, const char *name, struct error *error)
{
    const char *value = parameter(request, name);

    if (!value)
        error_set(error, EINVAL, "%s: this parameter is required", name);
    return value;
}

int parameter_list(const struct request *request, const char *name, const char **values,
                   size_t most, struct error *error)
{
    size_t count = 0;

    STRING_LIST_EACH_PAIR (given, value, request_parameters(request)) {
        if (strcmp(given, name) != 0)
            continue;
        if (count == most)
            return error_set(error, EINVAL, "%s: it may be given at most %zu times", name, most);
        values[count++] = value;
    }
    return (int)count;
}

int parameter_integer(const struct request *request, const char *name, long long lowest,
                      long long highest, long long *value, struct error *error)
{
    const char *text = parameter(request, name);

    if (text && parse_integer(text, lowest, highest, value, error) < 0)
        return error_prefix(error, "%s: ", name);
    return 0;
}

int parameter_real(const struct request *request, const char *name, double *value,
                   struct error *error)
{
    const char *text = parameter(request, name);

    if (text && parse_real(text, value, error) < 0)
        return error_prefix(error, "%s: ", name);
    return 0;
}

int parameter_choice(const struct request *request, const char *name, const char *choices,
                     struct error *error)
{
    const char *text = parameter(request, name);
    int place = text ? place_among(text, choices) : 0;

    if (place < 0)
        return error_set(error, EINVAL, "%s: \"%.200s\" is not one of: %s", name, text, choices);
    return place;
}

int parameters_allow(const struct request *request, const char *names, struct error *error)
{
    STRING_LIST_EACH_PAIR (given, value, request_parameters(request))
        if (place_among(given, names) < 0)
            return error_set(error, EINVAL, "%.200s: no such parameter; this takes %s", given,
                             *names ? names : "none");
    return 0;
}

int parameter_identifier(const struct request *request, const char *name, long long highest,
                         long long *value, struct error *error)
{
    if (!parameter_required(request, name, error))
        return -1;
    return parameter_integer(request, name, 0, highest, value, error);
}
