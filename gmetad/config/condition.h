/* When an alert fires: an expression, then any of `for DURATION`, `on HOST` and `in CLUSTER`.
 *
 *     expression = all { "or" all }
 *     all        = test { "and" test }
 *     test       = "not" test | sum [ COMPARISON ( sum | "text" ) ]
 *     sum        = product { ( "+" | "-" ) product }
 *     product    = operand { ( "*" | "/" ) operand }
 *     operand    = NUMBER | SELECTOR | "absent(" SELECTOR ")" | "down" | "(" expression ")"
 *
 * It is kept in postfix order. */
#pragma once

#include <stdint.h>

#include "base/array.h"
#include "ganglia/query/selector.h"

enum { CONDITION_MOST_STEPS = 128, CONDITION_MOST_TERMS = 16 };

enum operation {
    OP_NUMBER,
    OP_VALUE,   /* of a term */
    OP_MATCHES, /* whether a term's text fits a pattern */
    OP_ABSENT,
    OP_DOWN,
    OP_NOT,
    OP_COMPARE, /* this one and those below take two operands */
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_AND,
    OP_OR,
    OP_ELSE, /* the first operand if the host has that metric, else the second */
};

struct step {
    enum operation operation;
    uint8_t term;
    bool below, equal, above; /* where a comparison holds */
    double number;
    char *pattern;
};

/* A place in the expression that names metrics. */
struct term {
    struct selector *selector;
    bool is_each;     /* the rule applies to each series that it chooses, not to all as one */
    bool is_fallback; /* a name such as "a/b", which is arithmetic on a host that lacks it */
};

struct condition {
    ARRAY(struct step) steps;
    struct term terms[CONDITION_MOST_TERMS];
    size_t term_count;
    bool has_down, has_absent;
    char *host, *cluster; /* shell patterns; NULL for any */
    double seconds;
};

/* Start it zeroed, and release it even after a failure. */
int condition_parse(const char *text, struct condition *condition, struct error *error);
void condition_release(struct condition *condition);

bool condition_applies(const struct condition *condition, const char *cluster, const char *host);
