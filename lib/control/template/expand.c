/* Where the quoting around a placeholder is certain, its value is quoted in place. Elsewhere the
 * value goes into a variable at the front of the code, so that even a misjudged context cannot
 * turn it into a command. */
#include "control/template/template.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "control/template/context.h"

#define VARIABLE "vagus_value"

enum part { WHOLE, STEM, BASE, FOLDER, BASE_STEM, NUMBER };

struct placeholder {
    enum part part;
    long position; /* from 1, or from -1 backwards; 0 is every argument */
};

struct span {
    const char *start;
    size_t size;
};

struct expansion {
    struct string_list arguments;
    uint32_t number;
    struct shell_context context;
    struct pack *code;
    struct pack assignments;
    unsigned variables;
    bool replaced;
    struct error *error;
};

/* Whether it needs no quotes. */
static bool is_plain(struct span value)
{
    for (size_t i = 0; i < value.size; i++) {
        unsigned char byte = (unsigned char)value.start[i];

        if (byte >= 0x80 || (!isalnum(byte) && !strchr("-_.+/", byte)))
            return false;
    }
    return value.size > 0;
}

/* For between single quotes. */
static void add_escaped(struct pack *code, struct span value)
{
    for (size_t i = 0; i < value.size; i++) {
        if (value.start[i] == '\'')
            pack_text(code, "'\"'\"'");
        else
            pack_u8(code, (uint8_t)value.start[i]);
    }
}

static void add_quoted(struct pack *code, struct span value)
{
    pack_text(code, "'");
    add_escaped(code, value);
    pack_text(code, "'");
}

void template_quote(struct pack *code, const char *word)
{
    struct span value = {word, strlen(word)};

    if (is_plain(value))
        pack_text(code, word);
    else
        add_quoted(code, value);
}

/* Returns its length, or 0 if none starts here. */
static size_t read_placeholder(const char *text, struct placeholder *placeholder)
{
    static const char *const endings[] = {[WHOLE] = "}",    [STEM] = ".}",       [BASE] = "/}",
                                          [FOLDER] = "//}", [BASE_STEM] = "/.}", [NUMBER] = "#}"};
    char *rest = (char *)text + 1;

    if (text[0] != '{')
        return 0;
    placeholder->position = 0;
    if (isdigit((unsigned char)rest[rest[0] == '-']))
        placeholder->position = strtol(rest, &rest, 10);
    for (enum part part = WHOLE; part <= NUMBER; part++) {
        if (starts_with(rest, endings[part])) {
            placeholder->part = part;
            return (size_t)(rest - text) + strlen(endings[part]);
        }
    }
    return 0;
}

static struct span folder_of(struct span path)
{
    while (path.size > 1 && path.start[path.size - 1] == '/')
        path.size--;
    while (path.size > 0 && path.start[path.size - 1] != '/')
        path.size--;
    while (path.size > 1 && path.start[path.size - 1] == '/')
        path.size--;
    return path.size > 0 ? path : (struct span){".", 1};
}

static struct span part_of(const char *argument, enum part part)
{
    const char *slash = strrchr(argument, '/');
    const char *base = slash ? slash + 1 : argument;
    const char *dot = strrchr(base, '.');
    const char *start = part == BASE || part == BASE_STEM ? base : argument;
    const char *end = dot && (part == STEM || part == BASE_STEM) ? dot : base + strlen(base);
    struct span span = {start, (size_t)(end - start)};

    return part == FOLDER ? folder_of(span) : span;
}

static void add_variable(struct expansion *expansion, struct span value, const char *before,
                         const char *after)
{
    char text[64];

    snprintf(text, sizeof text, VARIABLE "%u=", ++expansion->variables);
    pack_text(&expansion->assignments, text);
    add_quoted(&expansion->assignments, value);
    pack_text(&expansion->assignments, "; ");
    snprintf(text, sizeof text, "%s${" VARIABLE "%u}%s", before, expansion->variables, after);
    pack_text(expansion->code, text);
}

static int refuse(struct expansion *expansion, struct span value, const char *place)
{
    return error_set(expansion->error, EINVAL,
                     "the argument \"%.*s\" would not stay data in %s; put it in a variable first",
                     value.size < 200 ? (int)value.size : 200, value.start, place);
}

/* `next` is the byte of the command that follows. */
static int add_value(struct expansion *expansion, struct span value, char next)
{
    const struct shell_context *context = &expansion->context;
    enum shell_place place = context_place(context);
    struct pack *code = expansion->code;
    bool redirects = next == '<' || next == '>'; /* "2>" would name a descriptor */
    bool bare = is_plain(value) && !context->in_name;

    if (place == IN_DOCUMENT) {
        add_variable(expansion, value, "", "");
    } else if (place == IN_LITERAL_DOCUMENT) {
        if (memchr(value.start, '\n', value.size) ||
            (value.size > 0 &&
             memmem(context->delimiter, strlen(context->delimiter), value.start, value.size)))
            return refuse(expansion, value, "a quoted here-document");
        pack_raw(code, value.start, value.size);
    } else if (bare && (!redirects || place == IN_ARITHMETIC)) {
        pack_raw(code, value.start, value.size);
    } else if (place == IN_ARITHMETIC) {
        return refuse(expansion, value, "arithmetic");
    } else if (context->uncertain) {
        static const char *const quotes[IN_COMMENT + 1][2] = {
            [IN_CODE] = {"\"", "\""},
            [IN_BACKQUOTES] = {"\"", "\""},
            [IN_SINGLE_QUOTES] = {"'\"", "\"'"},
            [IN_DOLLAR_QUOTES] = {"'\"", "\"$'"},
            [IN_DOUBLE_QUOTES] = {"", ""},
            [IN_COMMENT] = {"", ""},
        };

        add_variable(expansion, value, quotes[place][0], quotes[place][1]);
    } else if (place == IN_SINGLE_QUOTES) {
        add_escaped(code, value);
    } else {
        pack_text(code, place == IN_DOUBLE_QUOTES ? "\"" : "");
        add_quoted(code, value);
        pack_text(code, place == IN_DOUBLE_QUOTES ? "\"" : "");
    }
    return 0;
}

static bool is_too_long(const struct expansion *expansion)
{
    return expansion->code->size + expansion->assignments.size > TEMPLATE_MAX_CODE;
}

static int replace(struct expansion *expansion, struct placeholder placeholder, char next)
{
    long wanted = placeholder.position;
    long position = 0;

    expansion->replaced = true;
    if (placeholder.part == NUMBER) {
        char digits[16];
        int size = snprintf(digits, sizeof digits, "%u", expansion->number);

        return add_value(expansion, (struct span){digits, (size_t)size}, next);
    }
    if (wanted < 0)
        wanted += (long)string_list_count(expansion->arguments) + 1;
    STRING_LIST_EACH (argument, expansion->arguments) {
        if (++position != wanted && placeholder.position != 0)
            continue;
        if (position > 1 && placeholder.position == 0)
            pack_text(expansion->code, " ");
        if (add_value(expansion, part_of(argument, placeholder.part), next) < 0)
            return -1;
    }
    return 0;
}

static int expand(struct expansion *expansion, const char *command, bool literal)
{
    for (const char *text = command; *text && !is_too_long(expansion);) {
        struct placeholder placeholder;
        size_t length = literal ? 0 : read_placeholder(text, &placeholder);

        if (length > 0) {
            if (replace(expansion, placeholder, text[length]) < 0)
                return -1;
            expansion->context.in_word = true;
        } else {
            length = context_advance(&expansion->context, text);
            pack_raw(expansion->code, text, length);
        }
        text += length;
    }
    if (expansion->replaced || expansion->arguments.size == 0)
        return 0;

    pack_text(expansion->code, " ");
    context_advance(&expansion->context, " ");
    return replace(expansion, (struct placeholder){WHOLE, 0}, '\0');
}

static void join_as_code(struct pack *code, struct string_list arguments)
{
    STRING_LIST_EACH (argument, arguments) {
        pack_text(code, argument == arguments.bytes ? "" : " ");
        pack_text(code, argument);
    }
}

static void prepend(struct pack *code, const struct pack *front)
{
    size_t size = code->size;

    code->failed |= front->failed;
    if (front->size > 0 && pack_extend(code, front->size)) {
        memmove(code->data + front->size, code->data, size);
        memcpy(code->data, front->data, front->size);
    }
}

int template_expand(const Pb__JobSpec *spec, struct string_list arguments, uint32_t number,
                    struct pack *code, struct error *error)
{
    struct expansion expansion = {
        .arguments = arguments, .number = number, .code = code, .error = error};
    int status = 0;

    pack_reset(code);
    if (spec->command && spec->command[0])
        status = expand(&expansion, spec->command, spec->flags & JOB_LITERAL);
    else
        join_as_code(code, arguments);
    prepend(code, &expansion.assignments);
    pack_release(&expansion.assignments);
    pack_u8(code, '\0');
    if (code->failed)
        return error_no_memory(error);
    code->size--;
    if (status == 0 && code->size > TEMPLATE_MAX_CODE)
        return error_set(error, E2BIG, "the command and its arguments are over %d bytes long",
                         TEMPLATE_MAX_CODE);
    return status;
}

struct path_expansion {
    struct string_list arguments;
    const char *number;
    enum template_paths form;
    struct pack *paths;
};

/* Returns whether it took `each`, one of the arguments, for all of them. */
static bool add_path_part(const struct path_expansion *expansion, struct placeholder placeholder,
                          const char *each)
{
    long wanted = placeholder.position, position = 0;
    bool joins = wanted == 0 && expansion->form == PATHS_ONE;

    if (placeholder.part == NUMBER) {
        pack_text(expansion->paths, expansion->number);
        return false;
    }
    if (wanted < 0)
        wanted += (long)string_list_count(expansion->arguments) + 1;
    STRING_LIST_EACH (argument, expansion->arguments) {
        if (++position != wanted && !joins && (placeholder.position != 0 || argument != each))
            continue;

        struct span value = part_of(argument, placeholder.part);
        pack_text(expansion->paths, joins && position > 1 ? " " : "");
        for (size_t i = 0; i < value.size; i++) {
            if (expansion->form == PATHS_GLOBS && strchr("*?[\\", value.start[i]))
                pack_u8(expansion->paths, '\\');
            pack_u8(expansion->paths, (uint8_t)value.start[i]);
        }
    }
    return placeholder.position == 0 && !joins;
}

void template_expand_paths(const char *pattern, struct string_list arguments, uint32_t number,
                           enum template_paths form, struct pack *paths)
{
    char digits[16];
    struct string_list only_number = {digits,
                                      (size_t)snprintf(digits, sizeof digits, "%u", number) + 1};
    struct path_expansion expansion = {arguments.size > 0 ? arguments : only_number, digits, form,
                                       paths};

    STRING_LIST_EACH (each, expansion.arguments) {
        bool used = false;

        for (const char *text = pattern; *text;) {
            struct placeholder placeholder;
            size_t length = read_placeholder(text, &placeholder);

            if (length > 0)
                used |= add_path_part(&expansion, placeholder, each);
            else
                pack_u8(paths, (uint8_t)*text);
            text += length > 0 ? length : 1;
        }
        pack_u8(paths, '\0');
        if (!used)
            return;
    }
}

bool template_has_placeholder(const char *text)
{
    struct placeholder placeholder;

    for (; *text; text++)
        if (read_placeholder(text, &placeholder) > 0)
            return true;
    return false;
}

size_t template_arguments_used(const char *command)
{
    struct placeholder placeholder;
    size_t most = 0;

    for (; *command; command++) {
        if (read_placeholder(command, &placeholder) == 0)
            continue;

        size_t position = (size_t)placeholder.position;
        size_t used = placeholder.position < 0 ? -position : position;
        most = used > most ? used : most;
    }
    return most;
}

int template_check(const char *command, struct error *error)
{
    const char *expression = strstr(command, "{=");

    if (strstr(command, "{%}"))
        return error_set(
            error, EINVAL,
            "there is no {%%}; to give each task a device of its own, use --use gpu=1");
    if (expression && strstr(expression + strlen("{="), "=}"))
        return error_set(error, EINVAL,
                         "there is no {= Perl =}; use the shell, as in x={}; echo ${x%%.txt}");
    return 0;
}
