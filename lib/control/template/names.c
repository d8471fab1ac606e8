/* {name} for the column of that name: it becomes {2} or the like before the job is submitted. */
#include "control/template/template.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "control/template/context.h"

enum { NO_COLUMN = 0, SEVERAL_COLUMNS = -1 };

typedef int comparison(const char *left, const char *right, size_t length);

static int find_by(comparison *compare, struct string_list names, const char *word, size_t length)
{
    int found = NO_COLUMN, column = 0;

    STRING_LIST_EACH (name, names) {
        column++;
        if (length > 0 && compare(name, word, length) == 0 && !name[length])
            found = found == NO_COLUMN ? column : SEVERAL_COLUMNS;
    }
    return found;
}

/* Letter case counts only where it tells two columns apart, as with n and N. */
static int find_column(struct string_list names, const char *word, size_t length)
{
    int exact = find_by(strncmp, names, word, length);

    return exact != NO_COLUMN ? exact : find_by(strncasecmp, names, word, length);
}

/* The length without a last ., /, // or /. */
static size_t cut_part(const char *word, size_t length)
{
    if (length > 0 && (word[length - 1] == '.' || word[length - 1] == '/'))
        return length - 1 - (length > 1 && word[length - 2] == '/');
    return length;
}

static bool looks_like_name(const char *word, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        unsigned char byte = (unsigned char)word[i];
        bool is_letter = isalpha(byte) || byte >= 0x80 || byte == '_';

        if (!is_letter && (i == 0 || (!isdigit(byte) && byte != '-')))
            return false;
    }
    return length > 0;
}

/* Returns how much of `text` it has replaced, or -1. */
static long number_name(const char *text, struct string_list names, struct template_naming *naming,
                        struct error *error)
{
    const char *word = text + 1;
    size_t whole = text[0] == '{' ? strcspn(word, "{}") : 0, length = whole;
    char numbered[32];

    if (whole == 0 || word[whole] != '}')
        return 0;

    int column = find_column(names, word, length);
    if (column == NO_COLUMN) {
        length = cut_part(word, whole);
        column = find_column(names, word, length);
    }
    if (column == SEVERAL_COLUMNS)
        return error_set(error, EINVAL, "the heading has more than one column \"%.*s\"",
                         (int)length, word);
    if (column == NO_COLUMN) {
        if (!naming->stray[0] && looks_like_name(word, length))
            snprintf(naming->stray, sizeof naming->stray, "{%.*s}", (int)whole, word);
        return 0;
    }
    snprintf(numbered, sizeof numbered, "{%d%.*s}", column, (int)(whole - length), word + length);
    pack_text(&naming->command, numbered);
    naming->named++;
    return (long)whole + 2;
}

int template_number_names(const char *command, struct string_list names,
                          struct template_naming *naming, struct error *error)
{
    struct shell_context context = {0};

    while (*command) {
        long length = number_name(command, names, naming, error);

        if (length < 0)
            return -1;
        if (length > 0) {
            context.in_word = true;
        } else {
            length = (long)context_advance(&context, command);
            pack_raw(&naming->command, command, (size_t)length);
        }
        command += length;
    }
    pack_u8(&naming->command, '\0');
    return naming->command.failed ? error_no_memory(error) : 0;
}
