#include "control/template/context.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

enum shell_place context_place(const struct shell_context *context)
{
    return context->nesting[context->depth];
}

static size_t enter(struct shell_context *context, enum shell_place place, size_t length)
{
    if (context->depth + 1 < CONTEXT_MAX_DEPTH)
        context->nesting[++context->depth] = place;
    else
        context->uncertain = true;
    return length;
}

static size_t leave(struct shell_context *context, size_t length)
{
    if (context->depth > 0)
        context->depth--;
    return length;
}

static size_t escape_length(const char *text)
{
    return text[0] == '\\' && text[1] ? 2 : 1;
}

/* What $, ` and \ begin, wherever they are special. */
static size_t advance_expansion(struct shell_context *context, const char *text)
{
    if (text[0] == '`' || (text[0] == '$' && text[1] && strchr("({[", text[1])))
        context->uncertain = true;
    if (text[0] == '`')
        return enter(context, IN_BACKQUOTES, 1);
    if (starts_with(text, "$((")) /* each parenthesis is left by itself */
        return enter(context, IN_ARITHMETIC, 2);
    if (starts_with(text, "$(")) {
        context->in_word = false;
        return enter(context, IN_CODE, 2);
    }
    if (starts_with(text, "${") || starts_with(text, "$$")) /* ${2} is the shell's own */
        return 2;
    if (text[0] == '$')
        context->in_name = true;
    return escape_length(text);
}

static size_t announce_document(struct shell_context *context, const char *text)
{
    size_t start = 2 + strspn(text + 2, "- \t");
    size_t end = start + strcspn(text + start, " \t\n;&|<>()");
    size_t length = 0;

    context->uncertain = true;
    context->next_document = IN_DOCUMENT;
    for (size_t i = start; i < end; i++) {
        if (strchr("'\"\\", text[i]))
            context->next_document = IN_LITERAL_DOCUMENT;
        else if (length + 1 < sizeof context->delimiter)
            context->delimiter[length++] = text[i];
    }
    context->delimiter[length] = '\0';
    return end;
}

/* `text` is at a newline. */
static size_t advance_document_line(struct shell_context *context, const char *text)
{
    const char *line = text + 1 + strspn(text + 1, "\t");
    size_t length = strcspn(line, "\n");

    if (length == strlen(context->delimiter) && starts_with(line, context->delimiter))
        return leave(context, (size_t)(line - text) + length);
    return 1;
}

static size_t advance_code(struct shell_context *context, const char *text)
{
    bool was_in_word = context->in_word;

    context->in_word = !strchr(" \t\n;&|<>()", text[0]);
    if (text[0] == '\n' && context->next_document != IN_CODE) {
        enter(context, context->next_document, 0);
        context->next_document = IN_CODE;
        return advance_document_line(context, text);
    }
    if (starts_with(text, "\\\n")) {
        context->in_word = was_in_word;
        return 2;
    }
    if (starts_with(text, "<<<"))
        return 3;
    if (starts_with(text, "<<"))
        return announce_document(context, text);
    if (starts_with(text, "$'")) {
        context->uncertain = true;
        return enter(context, IN_DOLLAR_QUOTES, 2);
    }
    switch (text[0]) {
    case '\'':
        return enter(context, IN_SINGLE_QUOTES, 1);
    case '"':
        return enter(context, IN_DOUBLE_QUOTES, 1);
    case '#':
        context->uncertain |= !was_in_word;
        return was_in_word ? 1 : enter(context, IN_COMMENT, 1);
    case '(':
        return enter(context, text[1] == '(' ? IN_ARITHMETIC : IN_CODE, 1);
    case ')':
        return context_place(context) == IN_CODE ? leave(context, 1) : 1;
    case '~':
        context->in_name = true;
        return 1;
    default:
        if (text[0] == '`' && context_place(context) == IN_BACKQUOTES)
            return leave(context, 1);
        return advance_expansion(context, text);
    }
}

size_t context_advance(struct shell_context *context, const char *text)
{
    if (!isalnum((unsigned char)text[0]) && text[0] != '_')
        context->in_name = false;

    switch (context_place(context)) {
    case IN_SINGLE_QUOTES:
        return text[0] == '\'' ? leave(context, 1) : 1;
    case IN_DOLLAR_QUOTES:
        return text[0] == '\'' ? leave(context, 1) : escape_length(text);
    case IN_DOUBLE_QUOTES:
        context->in_word = true;
        return text[0] == '"' ? leave(context, 1) : advance_expansion(context, text);
    case IN_ARITHMETIC:
        if (text[0] == '(')
            return enter(context, IN_ARITHMETIC, 1);
        return text[0] == ')' ? leave(context, 1) : advance_expansion(context, text);
    case IN_COMMENT:
        return text[0] == '\n' ? leave(context, 0) + advance_code(context, text) : 1;
    case IN_DOCUMENT:
        return text[0] == '\n' ? advance_document_line(context, text)
                               : advance_expansion(context, text);
    case IN_LITERAL_DOCUMENT:
        return text[0] == '\n' ? advance_document_line(context, text) : 1;
    default:
        return advance_code(context, text);
    }
}
