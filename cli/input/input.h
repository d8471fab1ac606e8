/* A job's tasks, from the options and the lists on a command line. */
#pragma once

#include "control/template/template.h"
#include "input/array.h"
#include "input/columns.h"
#include "input/sources.h"

enum input_option {
    INPUT_LINK = 320,
    INPUT_ARRAY,
    INPUT_CSV,
    INPUT_HEADER,
    INPUT_SKIP_FIRST,
    INPUT_TRIM
};

/* clang-format off */
#define INPUT_LETTERS "0a:d:C:N:n:r"
#define INPUT_OPTIONS                                         \
    {"null", no_argument, NULL, '0'},                         \
    {"arg-file", required_argument, NULL, 'a'},               \
    {"delimiter", required_argument, NULL, 'd'},              \
    {"colsep", required_argument, NULL, 'C'},                 \
    {"csv", no_argument, NULL, INPUT_CSV},                    \
    {"header", required_argument, NULL, INPUT_HEADER},        \
    {"skip-first-line", no_argument, NULL, INPUT_SKIP_FIRST}, \
    {"trim", required_argument, NULL, INPUT_TRIM},            \
    {"max-args", required_argument, NULL, 'N'},               \
    {"no-run-if-empty", no_argument, NULL, 'r'},              \
    {"link", no_argument, NULL, INPUT_LINK}

#define INPUT_HELP                                                                       \
    "  ::: WORD...           a list of arguments; several lists give every combination\n" \
    "  :::: FILE...          a list from each file, one argument a line; - is stdin\n"   \
    "  :::+, ::::+           a list that pairs up with the one before it\n"              \
    "  -a, --arg-file FILE   the same as :::: FILE\n"                                    \
    "  --link                pair up all lists; shorter ones start over\n"               \
    "  -0, --null            arguments end with NUL, as from `find -print0`\n"           \
    "  -d, --delimiter CHAR  arguments end with this character\n"                        \
    "  -C, --colsep REGEX    split each line into the arguments {1}, {2}...\n"           \
    "  --csv                 the same at commas or --colsep, minding CSV's quotes\n"     \
    "  --header :            each list starts with its columns' names, for {NAME}\n"     \
    "  --skip-first-line     leave out the first line of each file\n"                    \
    "  --trim n|l|r|lr       drop the blanks to the left or right of each argument\n"    \
    "  -N, --max-args N      give each task N arguments\n"
/* clang-format on */

struct input_task {
    uint32_t number;
    struct string_list arguments;
};

struct input {
    struct sources sources;
    struct sources_reading reading;
    struct columns columns;
    size_t columns_used; /* by the command, until a shortfall has been reported */
    bool minds_blanks;   /* until those around an argument have been reported */
    struct template_naming naming;
    struct pack names; /* of the columns, with --header */
    bool has_array;
    struct array array;
    bool number_is_argument; /* of an array */
    uint32_t per_task;       /* 0 takes one and passes none */

    struct pack arguments;
    size_t fixed_size; /* of those that every task starts with */
    uint32_t gathered, number;
};

#define INPUT_DEFAULTS                                  \
    {                                                   \
        .reading.format.delimiter = '\n', .per_task = 1 \
    }

void input_release(struct input *input);

/* Returns 1 if `option` is one of those above, and 0 if not. */
int input_read_option(struct input *input, int option, const char *value, struct error *error);

/* Takes the lists off the end of the words, and returns how many words come before them. */
int input_take_lists(struct input *input, char *const *words, int count, struct error *error);

/* Puts these before the arguments of each task. */
void input_set_fixed(struct input *input, char *const *words, int count);

/* Reads the lists that must be held in memory. With no list and no array there is one task. With
 * --header, `command` is replaced by one that numbers its columns, which lasts as long as the
 * input. */
int input_open(struct input *input, const char **command, struct error *error);

/* The task lasts until the next call. */
enum input_status input_next(struct input *input, struct input_task *task, struct error *error);

/* The pipe or terminal that tasks come from, or -1 if they are all at hand. */
int input_pipe(const struct input *input);
