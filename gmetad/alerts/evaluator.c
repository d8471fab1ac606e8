#include "alerts/evaluator.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <string.h>
#include <utlist.h>

#include "base/hash.h"
#include "ganglia/model/descriptions.h"

enum { MOST_PARTNERS_TRIED = 1024 };

/* The series that one term selects on the host being evaluated. */
struct binding {
    ARRAY(const struct series *) series;
    uint64_t round; /* in which those were found */
    bool is_many;   /* it names a family or a pattern, and not one metric */
    bool has_matched;
};

struct rule {
    const struct alert_config *config;
    struct binding *bindings;
    bool has_met_host, has_matched;
};

struct mention {
    uint16_t rule;
    uint8_t term;
    bool is_many;
};

/* The terms that select a metric with a given description. Descriptions with the same terms share
 * one. */
struct interest {
    UT_hash_handle hh;
    struct mention *mentions;
    size_t count;
    uint64_t rules[];
};

struct evaluator {
    struct rule *rules;
    size_t rule_count;
    uint64_t generation;
    struct interest *interests;
    ARRAY(struct mention) found;

    uint64_t round;
    const struct host *host;
    bool is_up, is_settling;
};

struct operand {
    double value;  /* NaN for unknown. True is 1 and false is 0 */
    double shown;  /* of a truth: the number that it is about */
    bool is_bound; /* the host has the metrics that it needs */
};

size_t evaluator_set_words(const struct evaluator *evaluator)
{
    return (evaluator->rule_count + 63) / 64;
}

const struct alert_config *evaluator_rule(const struct evaluator *evaluator, size_t index)
{
    return evaluator->rules[index].config;
}

/* ---- Binding ---- */

static const struct interest *intern_found(struct evaluator *evaluator)
{
    size_t words = evaluator_set_words(evaluator);
    size_t size = evaluator->found.count * sizeof(struct mention);
    struct interest *interest;

    HASH_FIND(hh, evaluator->interests, evaluator->found.items, size, interest);
    if (interest || !(interest = calloc(1, sizeof *interest + words * sizeof(uint64_t) + size)))
        return interest;
    interest->mentions = memcpy(interest->rules + words, evaluator->found.items, size);
    interest->count = evaluator->found.count;
    ARRAY_EACH (mention, &evaluator->found)
        interest->rules[mention->rule / 64] |= 1ULL << mention->rule % 64;
    HASH_ADD_KEYPTR(hh, evaluator->interests, interest->mentions, size, interest);
    if (!HASH_ADD_FAILED(interest))
        return interest;
    free(interest);
    return NULL;
}

static const struct interest *interest_in(struct evaluator *evaluator,
                                          const struct metadata *metadata)
{
    struct memo *memo = descriptions_memo(metadata);

    if (memo->generation == evaluator->generation)
        return memo->value;
    evaluator->found.count = 0;
    for (size_t rule = 0; rule < evaluator->rule_count; rule++) {
        const struct condition *condition = &evaluator->rules[rule].config->condition;

        for (size_t term = 0; term < condition->term_count; term++) {
            const struct selector *selector = condition->terms[term].selector;

            if (selector_matches(selector, metadata) &&
                array_push(&evaluator->found,
                           (struct mention){(uint16_t)rule, (uint8_t)term,
                                            strcmp(selector->name, metadata->name) != 0}) < 0)
                return NULL;
        }
    }
    memo->value = evaluator->found.count > 0 ? intern_found(evaluator) : NULL;
    if (memo->value || evaluator->found.count == 0)
        memo->generation = evaluator->generation;
    return memo->value;
}

const uint64_t *evaluator_rules_of(struct evaluator *evaluator, const struct metadata *metadata)
{
    const struct interest *interest = interest_in(evaluator, metadata);

    return interest ? interest->rules : NULL;
}

static struct binding *binding_of(const struct evaluator *evaluator, const struct rule *rule,
                                  size_t term)
{
    struct binding *binding = &rule->bindings[term];

    if (binding->round != evaluator->round) {
        binding->round = evaluator->round;
        binding->series.count = 0;
        binding->is_many = false;
    }
    return binding;
}

void evaluator_bind(struct evaluator *evaluator, const struct host *host, const uint64_t *rules,
                    bool is_settling)
{
    const struct series *series;

    evaluator->round++;
    evaluator->host = host;
    evaluator->is_up = ((const struct presence *)host->data)->up;
    evaluator->is_settling = is_settling;
    for (size_t at = 0; (series = host_next_series(host, &at));) {
        const struct interest *interest = interest_in(evaluator, series->metadata);

        for (size_t i = 0; interest && i < interest->count; i++) {
            struct mention mention = interest->mentions[i];

            if (!(rules[mention.rule / 64] >> mention.rule % 64 & 1))
                continue;

            struct binding *binding =
                binding_of(evaluator, &evaluator->rules[mention.rule], mention.term);
            binding->has_matched |= array_push(&binding->series, series) == 0;
            binding->is_many |= mention.is_many;
        }
    }
}

/* Whether `other` is about the same device: it has labels, and `series` has them all too. */
static bool goes_with(const struct series *other, const struct series *series)
{
    struct metric_label label;
    size_t count = 0;

    for (size_t at = 0; metadata_next_label(other->metadata, &at, &label); count++)
        if (strcmp(metadata_label(series->metadata, label.key), label.value) != 0)
            return false;
    return count > 0;
}

/* Finds the series of another term that is about the same device as `series`, which is at
 * `position` in its own term. Both lists are sorted by name, so the same position is tried
 * first. */
static const struct series *partner_of(const struct binding *binding, const struct series *series,
                                       size_t position)
{
    size_t count = binding->series.count;

    if (count == 0 || !series || !binding->is_many)
        return count == 1 ? binding->series.items[0] : NULL;
    for (size_t i = 0; i < count && i < MOST_PARTNERS_TRIED; i++) {
        const struct series *other = binding->series.items[(position + i) % count];

        if (other == series || goes_with(other, series))
            return other;
    }
    return NULL;
}

/* ---- Operands ---- */

static double level_of(const struct evaluator *evaluator, const struct series *series)
{
    const struct track *track = series ? series->data : NULL;

    return track && evaluator->is_up ? track->level : NAN;
}

static bool is_live(const struct evaluator *evaluator, const struct series *series)
{
    const struct member *member = evaluator->host->cluster->data;

    return series && evaluator->is_up && !series_has_stopped(series, member->grid->patrolled);
}

static struct operand combined(const struct evaluator *evaluator, const struct binding *binding,
                               enum aggregation aggregation)
{
    struct aggregate aggregate = {.aggregation = aggregation};

    ARRAY_EACH (series, &binding->series)
        aggregate_add(&aggregate, level_of(evaluator, *series));

    /* A count is too low while series are still arriving. */
    bool is_known = evaluator->is_up && !(aggregation == AGGREGATE_COUNT && evaluator->is_settling);
    return (struct operand){is_known ? aggregate_result(&aggregate) : NAN, NAN,
                            binding->series.count > 0};
}

static double is_absent(const struct evaluator *evaluator, const struct binding *binding)
{
    if (!evaluator->is_up || (binding->series.count == 0 && evaluator->is_settling))
        return NAN;
    ARRAY_EACH (series, &binding->series)
        if (is_live(evaluator, *series))
            return 0;
    return 1;
}

static struct operand of_term(const struct evaluator *evaluator, const struct rule *rule,
                              const struct step *step, const struct series *series)
{
    const struct binding *binding = &rule->bindings[step->term];
    const struct term *term = &rule->config->condition.terms[step->term];
    char room[NUMBER_TEXT_SIZE];

    if (step->operation == OP_ABSENT)
        return (struct operand){is_absent(evaluator, binding), NAN, true};
    if (!term->is_each)
        return combined(evaluator, binding, term->selector->aggregation);
    if (step->operation == OP_VALUE)
        return (struct operand){level_of(evaluator, series), NAN, series != NULL};
    if (!is_live(evaluator, series))
        return (struct operand){NAN, NAN, series != NULL};
    return (struct operand){fnmatch(step->pattern, series_text(series, room), 0) == 0, NAN, true};
}

/* ---- Operators. What is unknown stays so, unless the other side of `and` or `or` decides. ---- */

static struct operand both(struct operand left, struct operand right)
{
    return (struct operand){left.value == 0 || right.value == 0 ? 0 : left.value * right.value,
                            isnan(left.shown) ? right.shown : left.shown,
                            left.is_bound && right.is_bound};
}

/* A host need not have the metrics of both sides. */
static struct operand either(struct operand left, struct operand right)
{
    if (!right.is_bound || (left.is_bound && left.value == 1))
        return left;
    if (!left.is_bound || right.value == 1)
        return right;
    return (struct operand){left.value + right.value, isnan(left.shown) ? right.shown : left.shown,
                            true};
}

static struct operand apply(const struct step *step, struct operand left, struct operand right)
{
    struct operand result = {NAN, NAN, left.is_bound && right.is_bound};
    double one = left.value, other = right.value;

    switch (step->operation) {
    case OP_AND:
        return both(left, right);
    case OP_OR:
        return either(left, right);
    case OP_ELSE:
        return left.is_bound ? left : right;
    case OP_COMPARE:
        result.shown = one;
        if (!isnan(one) && !isnan(other))
            result.value = one < other ? step->below : one > other ? step->above : step->equal;
        break;
    case OP_ADD:
        result.value = one + other;
        break;
    case OP_SUBTRACT:
        result.value = one - other;
        break;
    case OP_MULTIPLY:
        result.value = one * other;
        break;
    default:
        result.value = other == 0 ? NAN : one / other;
    }
    return result;
}

static struct operand compute(const struct evaluator *evaluator, const struct rule *rule,
                              const struct series *const *chosen)
{
    struct operand stack[CONDITION_MOST_STEPS], top = {0};
    size_t below = 0;

    ARRAY_EACH (step, &rule->config->condition.steps) {
        if (step->operation == OP_NOT) {
            top.value = 1 - top.value;
        } else if (step->operation >= OP_COMPARE) {
            // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): its operands come first
            top = apply(step, stack[--below], top);
        } else {
            stack[below++] = top;
            if (step->operation == OP_NUMBER)
                top = (struct operand){step->number, NAN, true};
            else if (step->operation == OP_DOWN)
                top = (struct operand){!evaluator->is_up, NAN, true};
            else
                top = of_term(evaluator, rule, step, chosen[step->term]);
        }
    }
    return top;
}

/* ---- Verdicts ---- */

struct run {
    struct evaluator *evaluator;
    struct rule *rule;
    void (*visit)(void *context, const struct verdict *verdict);
    void *context;
};

/* A verdict about the whole host is named after the first of the rule's metrics that the host
 * has. */
static void name_verdict(const struct rule *rule, const struct series *const *chosen,
                         struct verdict *verdict)
{
    const struct condition *condition = &rule->config->condition;

    for (size_t term = condition->term_count; term-- > 0;) {
        const struct selector *selector = condition->terms[term].selector;
        bool is_combined =
            selector->aggregation != AGGREGATE_NONE && rule->bindings[term].series.count > 0;

        if (chosen[term] || is_combined || (term == 0 && !*verdict->metric)) {
            verdict->metadata = chosen[term] ? chosen[term]->metadata : NULL;
            verdict->metric = chosen[term] ? chosen[term]->metadata->name : selector->text;
        }
    }
}

/* For the series at `position` of the term `leader`; or with no such term, for the whole host. */
static void judge(const struct run *run, size_t leader, size_t position)
{
    const struct condition *condition = &run->rule->config->condition;
    const struct series *chosen[CONDITION_MOST_TERMS] = {0};
    const struct series *series =
        leader < condition->term_count ? run->rule->bindings[leader].series.items[position] : NULL;

    for (size_t term = 0; term < condition->term_count; term++) {
        const struct binding *binding = &run->rule->bindings[term];

        if (!condition->terms[term].is_each)
            continue;
        chosen[term] = term == leader ? series : partner_of(binding, series, position);
        if (series && term < leader && binding->is_many && chosen[term])
            return; /* this device has had its verdict */
    }

    struct operand result = compute(run->evaluator, run->rule, chosen);
    struct verdict verdict = {run->rule->config, "", NULL, result.value, result.shown};
    if (!result.is_bound)
        return;
    if (series) {
        verdict.metadata = series->metadata;
        verdict.metric = series->metadata->name;
    } else {
        name_verdict(run->rule, chosen, &verdict);
    }
    run->rule->has_matched = true;
    run->visit(run->context, &verdict);
}

void evaluator_run(struct evaluator *evaluator, size_t index,
                   void (*visit)(void *context, const struct verdict *verdict), void *context)
{
    const struct run run = {evaluator, &evaluator->rules[index], visit, context};
    const struct condition *condition = &run.rule->config->condition;
    unsigned leaders = 0;

    run.rule->has_met_host = true;
    for (size_t term = 0; term < condition->term_count; term++)
        if (binding_of(evaluator, run.rule, term)->is_many && condition->terms[term].is_each)
            leaders |= 1U << term;
    if (!leaders)
        judge(&run, CONDITION_MOST_TERMS, 0);
    for (; leaders; leaders &= leaders - 1) {
        size_t term = (size_t)__builtin_ctz(leaders);

        for (size_t i = 0; i < run.rule->bindings[term].series.count; i++)
            judge(&run, term, i);
    }
}

bool evaluator_has_matched(const struct evaluator *evaluator, size_t index, struct error *why)
{
    const struct rule *rule = &evaluator->rules[index];
    const struct condition *condition = &rule->config->condition;

    if (rule->has_matched)
        return true;
    error_set(why, ENOENT, "%s",
              rule->has_met_host ? "no host has all its metrics, with the same labels"
                                 : "there is no host that it applies to");
    for (size_t term = condition->term_count; rule->has_met_host && term-- > 0;) {
        const char *text = condition->terms[term].selector->text;

        if (!rule->bindings[term].has_matched && !condition->terms[term].is_fallback)
            error_set(why, ENOENT, "no host has a metric \"%.200s\"%s", text,
                      strpbrk(condition->terms[term].selector->name, "+-*/")
                          ? "; in arithmetic, put spaces around + - * and /"
                          : "");
    }
    return false;
}

struct evaluator *evaluator_create(const struct config *config, uint64_t generation)
{
    struct evaluator *evaluator = calloc(1, sizeof *evaluator);
    const struct alert_config *alert;

    if (!evaluator || !(evaluator->rules = calloc(config->alert_count + 1, sizeof(struct rule)))) {
        free(evaluator);
        return NULL;
    }
    evaluator->generation = generation;
    DL_FOREACH (config->alerts, alert) {
        struct rule *rule = &evaluator->rules[evaluator->rule_count];

        if (!(rule->bindings = calloc(alert->condition.term_count + 1, sizeof *rule->bindings))) {
            evaluator_destroy(evaluator);
            return NULL;
        }
        rule->config = alert;
        evaluator->rule_count++;
    }
    return evaluator;
}

void evaluator_destroy(struct evaluator *evaluator)
{
    if (!evaluator)
        return;

    struct interest *interest = evaluator->interests, *next;
    HASH_CLEAR(hh, evaluator->interests);
    for (; interest; interest = next) {
        next = interest->hh.next;
        free(interest);
    }
    for (struct rule *rule = evaluator->rules; rule->config; rule++) {
        for (size_t term = 0; term < rule->config->condition.term_count; term++)
            array_release(&rule->bindings[term].series);
        free(rule->bindings);
    }
    array_release(&evaluator->found);
    free(evaluator->rules);
    free(evaluator);
}
