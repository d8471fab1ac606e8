#include "config/condition.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#include "base/parse.h"

#define BLANKS " \t"

enum { DEEPEST = 16 };

/* What a part of the expression gives. The take_ functions return one, or -1. */
enum { GIVES_NUMBER, GIVES_TRUTH };

struct parser {
    const char *at;
    struct condition *condition;
    struct error *error;
    unsigned depth;
};

/* ---- Words ---- */

static const char *skip_blanks(struct parser *parser)
{
    return parser->at += strspn(parser->at, BLANKS);
}

/* A '!' that no '=' follows is part of a pattern, as in fan[!0]. */
static size_t word_length(const char *text)
{
    size_t length = strcspn(text, "<>=(){\"'" BLANKS);

    return length - (length > 0 && text[length - 1] == '!' && text[length] == '=');
}

static bool take_keyword(struct parser *parser, const char *keyword)
{
    size_t length = word_length(skip_blanks(parser));
    bool is_there = length == strlen(keyword) && strncasecmp(parser->at, keyword, length) == 0;

    parser->at += is_there ? length : 0;
    return is_there;
}

static bool take_byte(struct parser *parser, char byte)
{
    bool is_there = *skip_blanks(parser) == byte;

    parser->at += is_there;
    return is_there;
}

static int expected(struct parser *parser, const char *what)
{
    if (!*skip_blanks(parser))
        return error_set(parser->error, EINVAL, "at its end: expected %s", what);
    return error_set(parser->error, EINVAL, "at \"%.40s\": expected %s", parser->at, what);
}

/* ---- Steps ---- */

static int emit(struct parser *parser, struct step step, int gives)
{
    if (parser->condition->steps.count == CONDITION_MOST_STEPS)
        error_set(parser->error, E2BIG, "it has over %d parts", CONDITION_MOST_STEPS);
    else if (array_push(&parser->condition->steps, step) == 0)
        return gives;
    else
        error_no_memory(parser->error);
    return -1;
}

static int emit_term(struct parser *parser, enum operation operation, const char *text,
                     size_t length)
{
    struct condition *condition = parser->condition;

    if (condition->term_count == CONDITION_MOST_TERMS)
        return error_set(parser->error, E2BIG, "it names over %d metrics", CONDITION_MOST_TERMS);

    char *copy = strndup(text, length);
    if (!copy)
        return error_no_memory(parser->error);

    struct selector *selector = selector_parse(copy, parser->error);
    free(copy);
    if (!selector)
        return -1;
    condition->terms[condition->term_count] = (struct term){
        selector, .is_each = operation == OP_VALUE && selector->aggregation == AGGREGATE_NONE};
    return emit(parser, (struct step){operation, .term = (uint8_t)condition->term_count++},
                operation == OP_VALUE ? GIVES_NUMBER : GIVES_TRUTH);
}

static int combine(struct parser *parser, enum operation operation, int left, int right)
{
    bool is_logic = operation == OP_AND || operation == OP_OR;
    int wanted = is_logic ? GIVES_TRUTH : GIVES_NUMBER;

    if (right < 0)
        return -1;
    if (left != wanted || right != wanted)
        return error_set(parser->error, EINVAL,
                         is_logic ? "each side of `and` and `or` must be a comparison"
                                  : "+ - * and / take numbers and metrics, not comparisons");
    return emit(parser, (struct step){.operation = operation}, wanted);
}

/* ---- Operands ---- */

/* Returns the length of a name with its labels, or 0. */
static size_t take_choice(struct parser *parser)
{
    const char *start = skip_blanks(parser);

    parser->at += word_length(start);
    if (*parser->at == '{') {
        size_t labels = selector_labels_length(parser->at);

        if (labels == 0 || !memchr(parser->at, '=', labels))
            return 0;
        parser->at += labels;
    }
    return (size_t)(parser->at - start);
}

static int take_call(struct parser *parser, const char *name, size_t name_length)
{
    bool is_absent =
        name_length == strlen("absent") && strncasecmp(name, "absent", name_length) == 0;

    if (!is_absent && aggregation_named(name, name_length) == AGGREGATE_NONE)
        return error_set(parser->error, EINVAL,
                         "\"%.*s\" is none of sum, max, min, avg, count and absent; a counter "
                         "is judged by its rate as it is",
                         (int)name_length, name);

    const char *argument = skip_blanks(parser);
    size_t length = take_choice(parser);
    if (length == 0 || !take_byte(parser, ')'))
        return expected(parser, "one metric, perhaps with labels, and then )");
    parser->condition->has_absent |= is_absent;
    return is_absent ? emit_term(parser, OP_ABSENT, argument, length)
                     : emit_term(parser, OP_VALUE, name, (size_t)(parser->at - name));
}

static int emit_number_or_term(struct parser *parser, const char *text, size_t length)
{
    char word[64] = "";
    double number;

    snprintf(word, sizeof word, "%.*s", (int)length, text);
    if (parse_real(word, &number, NULL) == 0)
        return emit(parser, (struct step){OP_NUMBER, .number = number}, GIVES_NUMBER);
    /* Such as 85C and 10G. A metric's name may begin with a digit too, as in 5xx_errors. */
    if (isdigit((unsigned char)word[*word == '-']) && !strchr(word, '_') &&
        parser->condition->steps.count > 0)
        return error_set(parser->error, EINVAL,
                         "\"%s\" is not a number; give it in the metric's own unit", word);
    return emit_term(parser, OP_VALUE, text, length);
}

/* "a/b" may be a metric, as requests/s is, or a ratio. A pattern is no ratio. */
static int emit_name_or_ratio(struct parser *parser, const char *text, size_t length, size_t slash)
{
    if (emit_term(parser, OP_VALUE, text, length) < 0)
        return -1;
    parser->condition->terms[parser->condition->term_count - 1].is_fallback = true;
    if (emit_number_or_term(parser, text, slash) < 0 ||
        emit_number_or_term(parser, text + slash + 1, length - slash - 1) < 0 ||
        emit(parser, (struct step){.operation = OP_DIVIDE}, GIVES_NUMBER) < 0)
        return -1;
    return emit(parser, (struct step){.operation = OP_ELSE}, GIVES_NUMBER);
}

static int take_expression(struct parser *parser);

// NOLINTBEGIN(misc-no-recursion): DEEPEST bounds it
static int take_operand(struct parser *parser)
{
    if (take_byte(parser, '(')) {
        int gives = take_expression(parser);

        return gives < 0 || take_byte(parser, ')') ? gives : expected(parser, ")");
    }
    if (take_keyword(parser, "down")) {
        parser->condition->has_down = true;
        return emit(parser, (struct step){.operation = OP_DOWN}, GIVES_TRUTH);
    }

    const char *start = parser->at;
    size_t length = take_choice(parser);
    if (length == 0 || (length == 1 && strchr("+-/", *start))) {
        parser->at = start;
        return expected(parser, "a number, or a metric such as fs_used{mount=\"/home\"}");
    }
    if (take_byte(parser, '('))
        return take_call(parser, start, length);

    size_t slash = strcspn(start, "/{");
    bool may_be_ratio = slash > 0 && slash + 1 < length && start[slash] == '/' &&
                        strcspn(start + slash + 1, "/{") >= length - slash - 1 &&
                        strcspn(start, "*?[") >= length;
    return may_be_ratio ? emit_name_or_ratio(parser, start, length, slash)
                        : emit_number_or_term(parser, start, length);
}

/* ---- Operators ---- */

static struct step *last_step(const struct parser *parser)
{
    return &parser->condition->steps.items[parser->condition->steps.count - 1];
}

static int take_product(struct parser *parser)
{
    int gives = take_operand(parser);

    while (gives >= 0 && *skip_blanks(parser) && strchr("*/", *parser->at)) {
        enum operation operation = *parser->at++ == '*' ? OP_MULTIPLY : OP_DIVIDE;
        bool is_bracketed = *skip_blanks(parser) == '(';
        int right = take_operand(parser);

        if (right >= 0 && operation == OP_DIVIDE && !is_bracketed &&
            last_step(parser)->operation == OP_ELSE)
            return error_set(parser->error, EINVAL, "put spaces around each /");
        gives = combine(parser, operation, gives, right);
    }
    return gives;
}

static int take_sum(struct parser *parser)
{
    int gives = take_product(parser);

    while (gives >= 0 && *skip_blanks(parser) && strchr("+-", *parser->at)) {
        enum operation operation = *parser->at++ == '+' ? OP_ADD : OP_SUBTRACT;

        gives = combine(parser, operation, gives, take_product(parser));
    }
    return gives;
}

static int take_sign(struct parser *parser, struct step *step)
{
    static const struct {
        const char *text;
        bool below, equal, above;
    } known[] = {{"<", 1, 0, 0}, {"<=", 1, 1, 0}, {"==", 0, 1, 0}, {"=", 0, 1, 0},
                 {">", 0, 0, 1}, {">=", 0, 1, 1}, {"!=", 1, 0, 1}};
    size_t length = strspn(parser->at, "<>=!~");

    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        if (strlen(known[i].text) == length && strncmp(parser->at, known[i].text, length) == 0) {
            *step = (struct step){OP_COMPARE, .below = known[i].below, .equal = known[i].equal,
                                  .above = known[i].above};
            parser->at += length;
            return 0;
        }
    }
    return error_set(parser->error, EINVAL, "\"%.*s\" is none of < <= == != >= >", (int)length,
                     parser->at);
}

/* Turns the value that was just taken into a test of its text. */
static int take_text(struct parser *parser, const struct step *comparison)
{
    struct step *value = last_step(parser);
    const char *end = strchr(parser->at + 1, *parser->at);

    if (!end)
        return error_set(parser->error, EINVAL, "a closing %c is missing", *parser->at);
    if (value->operation != OP_VALUE || !parser->condition->terms[value->term].is_each ||
        comparison->below != comparison->above)
        return error_set(parser->error, EINVAL,
                         "text is compared as in os_name == \"Linux\", or with !=");
    value->operation = OP_MATCHES;
    if (!(value->pattern = strndup(parser->at + 1, (size_t)(end - parser->at - 1))))
        return error_no_memory(parser->error);
    parser->at = end + 1;
    return comparison->equal ? GIVES_TRUTH
                             : emit(parser, (struct step){.operation = OP_NOT}, GIVES_TRUTH);
}

static int take_comparison(struct parser *parser)
{
    int left = take_sum(parser);
    struct step step;

    if (left != GIVES_NUMBER || !*skip_blanks(parser) || !strchr("<>=!", *parser->at))
        return left;
    if (take_sign(parser, &step) < 0)
        return -1;
    if (*skip_blanks(parser) && strchr("\"'", *parser->at))
        return take_text(parser, &step);

    int right = take_sum(parser);
    if (right == GIVES_TRUTH)
        return error_set(parser->error, EINVAL, "only numbers, metrics and text can be compared");
    return right < 0 ? -1 : emit(parser, step, GIVES_TRUTH);
}

static int take_test(struct parser *parser)
{
    bool negated = false;

    while (take_keyword(parser, "not"))
        negated = !negated;

    int gives = take_comparison(parser);
    if (!negated || gives < 0)
        return gives;
    return gives == GIVES_TRUTH ? emit(parser, (struct step){.operation = OP_NOT}, gives)
                                : expected(parser, "a comparison after `not`");
}

static int take_all(struct parser *parser)
{
    int gives = take_test(parser);

    while (gives >= 0 && take_keyword(parser, "and"))
        gives = combine(parser, OP_AND, gives, take_test(parser));
    return gives;
}

static int take_expression(struct parser *parser)
{
    if (parser->depth++ == DEEPEST)
        return error_set(parser->error, E2BIG, "it has over %d levels of brackets", DEEPEST);

    int gives = take_all(parser);
    while (gives >= 0 && take_keyword(parser, "or"))
        gives = combine(parser, OP_OR, gives, take_all(parser));
    parser->depth--;
    return gives;
}
// NOLINTEND(misc-no-recursion)

/* ---- The whole ---- */

static int take_clause(struct parser *parser)
{
    struct condition *condition = parser->condition;
    const char *start = parser->at;
    char *duration = NULL;
    char **field = take_keyword(parser, "on")    ? &condition->host
                   : take_keyword(parser, "in")  ? &condition->cluster
                   : take_keyword(parser, "for") ? &duration
                                                 : NULL;
    size_t length = strcspn(skip_blanks(parser), BLANKS);

    if (!field || length == 0) {
        parser->at = start;
        return expected(parser, "and, or, for 30s, on HOST or in CLUSTER");
    }
    free(*field);
    if (!(*field = strndup(parser->at, length)))
        return error_no_memory(parser->error);
    parser->at += length;

    int result = duration ? parse_duration(duration, &condition->seconds, parser->error) : 0;
    free(duration);
    return result;
}

static int take_clauses(struct parser *parser)
{
    while (*skip_blanks(parser))
        if (take_clause(parser) < 0)
            return -1;
    return 0;
}

static int parse_expression(const char *text, struct condition *condition, struct error *error)
{
    struct parser parser = {text, condition, error, 0};
    int gives = take_expression(&parser);

    if (gives == GIVES_NUMBER)
        return expected(&parser, "a comparison, as in cpu_temp > 85");
    if (gives >= 0 && condition->term_count == 0 && !condition->has_down)
        return error_set(error, EINVAL, "it names no metric");
    return gives < 0 ? -1 : take_clauses(&parser);
}

/* Ganglia's names may look like "Disk used (GB)". Text that looks like an expression is not taken
 * as such a name. */
static bool is_plain_name(const char *name)
{
    static const char *const signs_of_more[] = {"*[ \t][-+/]?([ \t]*)",
                                                "*_*[ \t]@(and|or)?([ \t]*)",
                                                "?(*[ \t])@(and|or|not)[ \t]*_*",
                                                "\\(*",
                                                "*{*",
                                                "*\\(*_*\\)*",
                                                "*[a-z]\\(??????*\\)*"};
    int depth = 0;

    for (size_t i = 0; i < sizeof signs_of_more / sizeof *signs_of_more; i++)
        if (fnmatch(signs_of_more[i], name, FNM_EXTMATCH) == 0)
            return false;
    for (; *name && depth >= 0; name++)
        depth += (*name == '(') - (*name == ')');
    return depth == 0;
}

/* Reads NAME COMPARISON NUMBER, where all before the comparison is the name. */
static int parse_plain(const char *text, struct condition *condition)
{
    struct parser parser = {text + strspn(text, BLANKS), condition, NULL, 0};
    size_t length = strcspn(parser.at, "<>=");
    const char *name = parser.at;
    struct step comparison;

    length -= length > 0 && name[length - 1] == '!';
    parser.at += length;
    if (length == 0 || emit_term(&parser, OP_VALUE, name, length) < 0 ||
        !condition->terms[0].is_each || take_sign(&parser, &comparison) < 0 ||
        take_operand(&parser) < 0 || last_step(&parser)->operation != OP_NUMBER ||
        emit(&parser, comparison, GIVES_TRUTH) < 0)
        return -1;
    return take_clauses(&parser);
}

/* "Temp - CPU > 80" is about the metric "Temp - CPU" on a host that has one, as it was before there
 * were expressions. Puts the steps of `plain` first, and moves its term. */
static int prefer_name(struct condition *condition, struct condition *plain, struct error *error)
{
    struct parser parser = {"", plain, error, 0};

    ARRAY_EACH (step, &condition->steps) {
        if (emit(&parser, *step, GIVES_TRUTH) < 0)
            return -1;
        step->pattern = NULL;
    }
    if (emit(&parser, (struct step){.operation = OP_ELSE}, GIVES_TRUTH) < 0)
        return -1;
    array_release(&condition->steps);
    condition->steps = plain->steps;
    condition->steps.items[0].term = (uint8_t)condition->term_count;
    plain->terms[0].is_fallback = true;
    condition->terms[condition->term_count++] = plain->terms[0];
    *plain = (struct condition){.host = plain->host, .cluster = plain->cluster};
    return 0;
}

int condition_parse(const char *text, struct condition *condition, struct error *error)
{
    struct condition plain = {0};
    const char *name = parse_plain(text, &plain) == 0 ? plain.terms[0].selector->name : NULL;
    int result = parse_expression(text, condition, error);

    if (result < 0 && name && is_plain_name(name)) {
        condition_release(condition);
        *condition = plain;
        return 0;
    }
    if (result == 0 && name && strpbrk(name, "(" BLANKS) &&
        condition->term_count < CONDITION_MOST_TERMS)
        result = prefer_name(condition, &plain, error);
    condition_release(&plain);
    return result;
}

void condition_release(struct condition *condition)
{
    ARRAY_EACH (step, &condition->steps)
        free(step->pattern);
    array_release(&condition->steps);
    for (size_t i = 0; i < condition->term_count; i++)
        free(condition->terms[i].selector);
    free(condition->host);
    free(condition->cluster);
    *condition = (struct condition){0};
}

bool condition_applies(const struct condition *condition, const char *cluster, const char *host)
{
    return (!condition->host || fnmatch(condition->host, host, 0) == 0) &&
           (!condition->cluster || fnmatch(condition->cluster, cluster, 0) == 0);
}
