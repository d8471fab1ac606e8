/* Both systems read lines that start with their mark, up to the script's first command. Words are
 * split at blanks and grouped by quotes, a # starts a comment, and nothing is expanded. */
#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "batch/dialect.h"

enum { LONGEST_LINE = 64 << 10 };

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}

static bool starts_with_mark(const char *text, const struct dialect *dialect)
{
    size_t length = strlen(dialect->mark);

    return strncasecmp(text, dialect->mark, length) == 0 && !isalnum((unsigned char)text[length]);
}

bool lines_have_mark(const char *script, const struct dialect *dialect)
{
    for (const char *line = script; *line; line = next_line(line))
        if (starts_with_mark(line + strspn(line, " \t"), dialect))
            return true;
    return false;
}

/* Unquotes the word in place, and moves `rest` past it. NULL at the line's end. */
static char *take_word(char **rest)
{
    char *word = *rest + strspn(*rest, " \t\r"), *from = word, *to = word;
    char quote = 0;

    if (!*from || *from == '#')
        return NULL;
    for (; *from && (quote || !strchr(" \t\r#", *from)); from++) {
        if (*from == quote)
            quote = 0;
        else if (!quote && (*from == '"' || *from == '\''))
            quote = *from;
        else
            *to++ = *(from += from[0] == '\\' && from[1]);
    }
    *rest = *from && *from != '#' ? from + 1 : to;
    *to = '\0';
    return word;
}

/* A long name may be abbreviated, if that is unambiguous. Returns its index, or -1. */
static int find_option(const struct dialect *dialect, const char *word)
{
    size_t length = strcspn(word + 2, "=");
    int found = -1, count = 0;

    for (size_t i = 0; i < dialect->option_count; i++) {
        const struct directive_option *option = &dialect->options[i];

        if (option->limits & NOT_IN_SCRIPTS)
            continue;
        if (word[1] != '-' && word[1] == option->letter)
            return (int)i;
        if (word[1] != '-' || !option->name || strncmp(option->name, word + 2, length) != 0)
            continue;
        if (!option->name[length])
            return (int)i;
        found = (int)i;
        count++;
    }
    return count == 1 ? found : -1;
}

static int read_option(struct batch *batch, const char *word, char **rest,
                       struct directive directive, struct error *error)
{
    const char *equals = strchr(word, '=');
    const char *joined = word[1] != '-' ? (word[2] ? word + 2 : NULL) : equals ? equals + 1 : NULL;
    bool has_value = batch->dialect->options[directive.option].has_value;

    directive.value = joined ? joined : has_value ? take_word(rest) : "";
    if (!directive.value || (has_value && !directive.value[0]))
        return error_set(error, EINVAL, "line %u: %s needs a value", directive.line, word);
    return array_push(&batch->directives, directive) < 0 ? error_no_memory(error) : 0;
}

static int read_options(struct batch *batch, char *rest, unsigned line, struct error *error)
{
    bool after_unknown = false;

    for (const char *word; (word = take_word(&rest));) {
        if (word[0] != '-' || !word[1]) {
            if (!after_unknown)
                return error_set(error, EINVAL, "line %u: \"%.200s\" is no option", line, word);
            continue;
        }

        struct directive directive = {find_option(batch->dialect, word), .line = line};
        after_unknown = directive.option < 0;
        if (after_unknown)
            batch_warn(batch, line, "%.*s is not acted on", (int)strcspn(word, "="), word);
        else if (read_option(batch, word, &rest, directive, error) < 0)
            return -1;
    }
    return 0;
}

int lines_read(struct batch *batch, const char *script, struct error *error)
{
    const struct dialect *dialect = batch->dialect;
    size_t mark_length = strlen(dialect->mark);
    bool in_header = true, told_of_other = false;
    unsigned number = 1;

    for (const char *line = script; *line; line = next_line(line), number++) {
        const char *text = line + strspn(line, " \t\r");
        size_t length = strcspn(line, "\n");

        in_header &= *text == '#' || *text == '\n';
        if (dialect == &SLURM_DIALECT && !told_of_other && starts_with_mark(text, &PBS_DIALECT)) {
            batch_warn(batch, number, "#PBS lines are not acted on, since there are #SBATCH lines");
            told_of_other = true;
        }
        if (!starts_with_mark(text, dialect))
            continue;
        batch->has_header |= in_header;
        if (length > LONGEST_LINE)
            return error_set(error, E2BIG, "line %u is over the limit of %d bytes", number,
                             LONGEST_LINE);
        if (!in_header)
            batch_warn(batch, number, "as under %s, a line after the first command is not acted on",
                       dialect->system);
        else if (strncmp(line, dialect->mark, mark_length) != 0)
            batch_warn(batch, number,
                       "as under %s, a line is not acted on unless it starts with %s",
                       dialect->system, dialect->mark);
        else if (read_options(
                     batch,
                     batch_format(batch, "%.*s", (int)(length - mark_length), line + mark_length),
                     number, error) < 0)
            return -1;
    }
    return 0;
}
