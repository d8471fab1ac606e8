#include "input/input.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"
#include "base/parse.h"
#include "input/csv.h"
#include "input/heading.h"

void input_release(struct input *input)
{
    sources_release(&input->sources);
    pack_release(&input->arguments);
    pack_release(&input->names);
    pack_release(&input->naming.command);
    columns_release(&input->columns);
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
        input->reading.format.delimiter = '\0';
        return 1;
    case 'd':
        return read_delimiter(value, &input->reading.format.delimiter, error);
    case 'a':
        return sources_add_file(&input->sources, value, error) < 0 ? -1 : 1;
    case 'C':
        return columns_set_pattern(&input->columns, value, error) < 0
                   ? error_prefix(error, "--colsep: ")
                   : 1;
    case INPUT_TRIM:
        return columns_set_trim(&input->columns, value, error) < 0 ? error_prefix(error, "--trim: ")
                                                                   : 1;
    case INPUT_CSV:
        input->reading.format.csv = true;
        return 1;
    case INPUT_HEADER:
        input->reading.has_headings = true;
        return strcmp(value, ":") == 0
                   ? 1
                   : error_set(error, EINVAL, "--header takes a colon after it, not \"%s\"", value);
    case INPUT_SKIP_FIRST:
        input->reading.format.skips_first = true;
        return 1;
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

static int choose_columns(struct input *input, const char *command, struct error *error)
{
    struct records_format *format = &input->reading.format;

    if (input->reading.has_headings && !format->csv && !input->columns.has_pattern &&
        columns_set_pattern(&input->columns, "\\t", error) < 0)
        return -1;
    format->separator = input->columns.separator;
    if (format->csv && !input->columns.has_pattern) {
        format->separator = ',';
        format->command = input->reading.has_headings ? command : NULL;
    }
    if (format->csv && !format->separator)
        return error_set(error, EINVAL, "with --csv, --colsep is one byte, such as ';' or \\t");
    return 0;
}

static void split_item(const struct input *input, const struct source *source, const char *item,
                       struct pack *columns)
{
    if (input->reading.format.csv)
        csv_split(item, source->separator, columns);
    else
        columns_split(&input->columns, item, columns);
}

static int name_columns(struct input *input, const char **command, struct error *error)
{
    struct pack *names = &input->names;

    for (size_t i = 0; i < input->sources.count; i++)
        split_item(input, &input->sources.all[i], input->sources.all[i].heading, names);

    int status = names->failed
                     ? error_no_memory(error)
                     : heading_apply(string_list_of(names), *command, &input->naming, error);
    if (status == 0)
        *command = (const char *)input->naming.command.data;
    return status;
}

int input_open(struct input *input, const char **command, struct error *error)
{
    double combinations;

    if (choose_columns(input, *command, error) < 0 ||
        sources_open(&input->sources, input->reading, &combinations, error) < 0 ||
        (input->reading.has_headings && name_columns(input, command, error) < 0))
        return -1;
    if (input->reading.format.csv || input->columns.has_pattern)
        input->columns_used = template_arguments_used(*command);
    else
        input->minds_blanks =
            input->reading.format.delimiter == '\n' && !input->columns.has_trim && (*command)[0];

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

/* Blanks at the ends of a line are invisible in an editor, and are rarely part of a name. */
static void warn_of_blanks(struct input *input, const char *line)
{
    if (!isblank((uint8_t)line[0]) && !isblank((uint8_t)line[strlen(line) - 1]))
        return;
    log_warning("\"%.80s\" keeps the blanks around it; --trim lr drops such blanks, and --trim n "
                "keeps them without this warning",
                line);
    input->minds_blanks = false;
}

static void add_combination(struct input *input)
{
    for (size_t i = 0; i < input->sources.count; i++) {
        const struct source *source = &input->sources.all[i];
        const char *item = sources_item(&input->sources, i);

        if (input->minds_blanks && source->path)
            warn_of_blanks(input, item);
        split_item(input, source, item, &input->arguments);
    }
}

/* A last column may be optional. More often the separator is wrong, or the table has a title. */
static void warn_of_missing_column(struct input *input)
{
    size_t count = string_list_count(string_list_of(&input->arguments));

    if (count >= input->columns_used)
        return;
    log_warning("the command uses column %zu, but task %u has only %zu; if that is not meant, "
                "check the line and --colsep",
                input->columns_used, input->number, count);
    input->columns_used = 0;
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
    if (input->columns_used > 0 && !input->arguments.failed)
        warn_of_missing_column(input);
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
