#include "input/input.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "parse/parse.h"

void input_release(struct input *input)
{
    sources_release(&input->sources);
    pack_release(&input->arguments);
    if (input->has_columns)
        regfree(&input->column_separator);
}

static int read_delimiter(const char *value, char *delimiter, struct error *error)
{
    if (strlen(value) == 1)
        *delimiter = value[0];
    else if (strcmp(value, "\\n") == 0)
        *delimiter = '\n';
    else if (strcmp(value, "\\t") == 0)
        *delimiter = '\t';
    else if (strcmp(value, "\\0") == 0)
        *delimiter = '\0';
    else
        return error_set(error, EINVAL, "-d: \"%s\" is not one byte, \\n, \\t or \\0", value);
    return 1;
}

int input_read_option(struct input *input, int option, const char *value, struct error *error)
{
    long long count;

    switch (option) {
    case '0':
        input->reading.delimiter = '\0';
        return 1;
    case 'd':
        return read_delimiter(value, &input->reading.delimiter, error);
    case 'a':
        return sources_add_file(&input->sources, value, error) < 0 ? -1 : 1;
    case 'C':
        if (input->has_columns)
            regfree(&input->column_separator);
        input->has_columns = columns_compile(&input->column_separator, value, error) == 0;
        return input->has_columns ? 1 : error_prefix(error, "--colsep: ");
    case 'N':
    case 'n':
        if (parse_integer(value, 0, JOB_MAX_ARGUMENTS_SIZE, &count, error) < 0)
            return error_prefix(error, "-%c: ", option);
        input->per_task = (uint32_t)count;
        return 1;
    case INPUT_LINK:
        input->reading.link_all = true;
        return 1;
    case INPUT_ARRAY:
        input->has_array = true;
        return array_parse(value, &input->array, error) < 0 ? error_prefix(error, "--array: ") : 1;
    default:
        return option == 'r'; /* blank lines are always skipped */
    }
}

int input_take_lists(struct input *input, char *const *words, int count, struct error *error)
{
    int before = 0;

    while (before < count && !sources_is_separator(words[before]))
        before++;
    if (sources_add_words(&input->sources, words + before, count - before, error) < 0)
        return -1;
    if (input->has_array && input->sources.count > 0)
        return error_set(error, EINVAL, "--array and a list of arguments exclude each other");
    return before;
}

void input_set_fixed(struct input *input, char *const *words, int count)
{
    for (int i = 0; i < count; i++)
        string_list_add(&input->arguments, words[i]);
    input->fixed_size = input->arguments.size;
}

int input_open(struct input *input, struct error *error)
{
    double combinations;

    if (sources_open(&input->sources, input->reading, &combinations, error) < 0)
        return -1;

    double tasks = combinations / (input->per_task > 0 ? input->per_task : 1);
    if (tasks > JOB_MAX_TASKS)
        return error_set(error, E2BIG, "the lists make %.0f tasks, over the limit of %d a job",
                         tasks, JOB_MAX_TASKS);
    return 0;
}

static enum input_status next_of_array(struct input *input)
{
    char digits[16];

    if (!array_next(&input->array, &input->number))
        return INPUT_ENDED;
    snprintf(digits, sizeof digits, "%u", input->number);
    if (input->number_is_argument)
        string_list_add(&input->arguments, digits);
    return INPUT_READY;
}

static void add_combination(struct input *input)
{
    for (size_t i = 0; i < input->sources.count; i++) {
        const char *item = sources_item(&input->sources, i);

        if (input->has_columns)
            columns_split(&input->column_separator, item, &input->arguments);
        else
            string_list_add(&input->arguments, item);
    }
}

static enum input_status next_of_lists(struct input *input, struct error *error)
{
    do {
        enum input_status status = sources_next(&input->sources, error);

        if (status == INPUT_ENDED && input->gathered > 0)
            break;
        if (status != INPUT_READY)
            return status;
        if (input->per_task > 0)
            add_combination(input);
    } while (++input->gathered < input->per_task &&
             input->arguments.size <= JOB_MAX_ARGUMENTS_SIZE);
    input->gathered = 0;
    input->number++;
    return INPUT_READY;
}

enum input_status input_next(struct input *input, struct input_task *task, struct error *error)
{
    if (input->gathered == 0)
        input->arguments.size = input->fixed_size;

    enum input_status status =
        input->has_array ? next_of_array(input) : next_of_lists(input, error);
    *task = (struct input_task){input->number, string_list_of(&input->arguments)};
    return input->arguments.failed ? error_no_memory(error) : status;
}

int input_pipe(const struct input *input)
{
    const struct records *stream = input->sources.stream;
    uint64_t count;

    return stream && !records_are_counted(stream, &count) ? records_descriptor(stream) : -1;
}
