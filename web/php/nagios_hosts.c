/* ganglia-web's Nagios checks of many hosts. The answers keep its words, which scripts parse. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "http/parameter.h"
#include "php/check.h"
#include "select/pattern.h"
#include "select/walk.h"

enum { ALIVE_SECONDS = 60, STUCK_SECONDS = 180 };

struct survey;

struct script {
    const char *between_checks;
    const char *usage;
    bool has_metric_patterns;
    int (*check)(struct survey *survey, const struct host *host, size_t place, struct error *error);
    void (*conclude)(struct survey *survey, struct pack *out);
};

/* What one check gathers over the hosts. */
struct tally {
    struct pattern *metrics;
    size_t hosts;
    double total;
    char units[MODEL_NAME_SIZE];
    json_t *hosts_by_value;
};

struct survey {
    const struct script *script;
    const char *host_text;
    struct pattern *hosts;
    bool ignores_unknown;
    struct checks checks;
    struct tally tallies[MOST_CHECKS];
    struct results ok, bad;
};

static void judge(struct survey *survey, const struct host *host, const char *metric,
                  const char *const *check, const struct php_value *value)
{
    const bool passes = check_passes(value->text, check[1], check[2]);

    results_add(passes ? &survey->ok : &survey->bad, passes ? "OK " : "CRITICAL ", host->name,
                metric, value);
}

static void add_failures(const struct survey *survey, char mark, struct pack *out)
{
    text_format(out, "%s%c# Services OK = %zu", survey->bad.count ? "CRITICAL" : "OK", mark,
                survey->ok.count);
    if (survey->bad.count) {
        text_format(out, ", CRIT/UNK = %zu", survey->bad.count);
        results_write(out, " ; ", &survey->bad);
    }
}

static int check_named(struct survey *survey, const struct host *host, size_t place,
                       UNUSED struct error *error)
{
    const char *const *check = survey->checks.fields[place];
    struct tally *tally = &survey->tallies[place];
    struct php_value value;

    if (!php_read(host, check[0], &value)) {
        if (!survey->ignores_unknown)
            text_format(results_next(&survey->bad), "UNKNOWN %s %s not found", host->name,
                        check[0]);
    } else if (strcmp(check[1], "totalmore") == 0 || strcmp(check[1], "totalless") == 0) {
        tally->total += strtod(value.text, NULL);
        if (tally->hosts++ == 0)
            snprintf(tally->units, sizeof tally->units, "%s", value.units);
    } else {
        judge(survey, host, check[0], check, &value);
    }
    return 0;
}

static void conclude_named(struct survey *survey, struct pack *out)
{
    for (size_t i = 0; i < survey->checks.count; i++) {
        const char *const *check = survey->checks.fields[i];
        const struct tally *tally = &survey->tallies[i];
        char total[32];

        if (!tally->hosts)
            continue;
        snprintf(total, sizeof total, "%.14g", tally->total);

        const bool passes = check_passes(total, check[1] + strlen("total"), check[2]);
        text_format(results_next(passes ? &survey->ok : &survey->bad),
                    passes ? "OK \"%s\" Total of %s = %s %s" : "CRITICAL %s Total of %s = %s %s",
                    survey->host_text, check[0], total, tally->units);
    }
    add_failures(survey, '!', out);
    if (!survey->bad.count)
        results_write(out, " ; ", &survey->ok);
}

static int check_matching(struct survey *survey, const struct host *host, size_t place,
                          struct error *error)
{
    struct pattern *pattern = survey->tallies[place].metrics;
    const struct series *series;
    struct php_value value;
    int result = 0;

    pattern_begin_host(pattern);
    for (size_t at = 0; result >= 0 && (series = host_next_series(host, &at));)
        if ((result = pattern_match(pattern, series->metadata->name, error)) > 0) {
            php_read_series(series, &value);
            judge(survey, host, series->metadata->name, survey->checks.fields[place], &value);
        }
    return result;
}

static void conclude_matching(struct survey *survey, struct pack *out)
{
    add_failures(survey, '|', out);
}

static int check_same(struct survey *survey, const struct host *host, size_t place,
                      struct error *error)
{
    json_t **by_value = &survey->tallies[place].hosts_by_value;
    struct php_value value;

    if (!php_read(host, survey->checks.fields[place][0], &value))
        return 0;
    if (!*by_value)
        *by_value = json_object();
    if (!json_object_get(*by_value, value.text))
        json_object_set_new_nocheck(*by_value, value.text, json_array());
    survey->tallies[place].hosts++;
    return json_array_append_new(json_object_get(*by_value, value.text), json_of_text(host->name)) <
                   0
               ? error_no_memory(error)
               : 0;
}

static void add_differences(json_t *hosts_by_value, struct pack *out)
{
    const char *value;
    json_t *hosts;

    json_object_foreach (hosts_by_value, value, hosts) {
        text_add(out, value);
        for (size_t i = 0; i < json_array_size(hosts); i++)
            text_format(out, "%s%s", i ? "," : " ( ", json_string_value(json_array_get(hosts, i)));
        text_add(out, " ) ");
    }
}

static void conclude_same(struct survey *survey, struct pack *out)
{
    bool differs = false;

    for (size_t i = 0; i < survey->checks.count; i++)
        differs |= json_object_size(survey->tallies[i].hosts_by_value) > 1;
    text_add(out, differs ? "CRITICAL|" : "OK|");
    for (size_t i = 0; i < survey->checks.count; i++) {
        const struct tally *tally = &survey->tallies[i];
        const char *metric = survey->checks.fields[i][0];

        if (json_object_size(tally->hosts_by_value) > 1) {
            text_format(out, " CRIT %s differs values => ", metric);
            add_differences(tally->hosts_by_value, out);
        } else {
            text_format(out, ", %s same => %zu nodes", metric, tally->hosts);
        }
    }
}

static int check_host(void *state, const struct host *host, UNUSED double now, struct error *error)
{
    struct survey *survey = state;

    pattern_begin_host(survey->hosts);
    int result =
        php_silence(host) < ALIVE_SECONDS ? pattern_match(survey->hosts, host->name, error) : 0;
    for (size_t i = 0; result > 0 && i < survey->checks.count; i++)
        if (survey->script->check(survey, host, i, error) < 0)
            result = -1;
    return result < 0 ? -1 : 0;
}

static void release_survey(void *state)
{
    struct survey *survey = state;

    for (size_t i = 0; i < survey->checks.count; i++) {
        pattern_destroy(survey->tallies[i].metrics);
        json_decref(survey->tallies[i].hosts_by_value);
    }
    pattern_destroy(survey->hosts);
    pack_release(&survey->ok.text);
    pack_release(&survey->bad.text);
    free(survey->checks.text);
    free(survey);
}

static void send_verdict(void *state, struct request *request)
{
    struct survey *survey = state;
    struct pack out = {0};

    survey->script->conclude(survey, &out);
    release_survey(survey);
    php_send(request, TYPE_TEXT, &out);
}

static int read_survey(struct survey *survey, const char *checks, struct error *error)
{
    if (checks_parse(checks, survey->script->between_checks, &survey->checks, error) < 0 ||
        !(survey->hosts = pattern_with_case("hreg", survey->host_text, error)))
        return -1;
    for (size_t i = 0; survey->script->has_metric_patterns && i < survey->checks.count; i++)
        if (!(survey->tallies[i].metrics =
                  pattern_with_case("checks", survey->checks.fields[i][0], error)))
            return -1;
    return 0;
}

static int start_survey(const struct api *api, struct request *request, const struct script *script,
                        struct error *error)
{
    static const struct walker walker = {check_host, send_verdict, release_survey, KEEPS_HOSTS};
    const char *hosts = parameter(request, "hreg"), *checks = parameter(request, "checks");
    const char *ignores = parameter(request, "ignore_unknowns");

    if (!hosts || !checks)
        return php_say(request, "You need to supply hreg (host regex) and %s", script->usage);

    struct survey *survey = calloc(1, sizeof *survey);
    if (!survey)
        return error_no_memory(error);
    survey->script = script;
    survey->host_text = hosts;
    survey->ignores_unknown = ignores && strcmp(ignores, "1") == 0;
    survey->ok.separator = ",";
    survey->bad.separator = ", ";
    if (read_survey(survey, checks, error) < 0) {
        release_survey(survey);
        return -1;
    }
    return walk_start(api->walks, request, &EVERY_PLACE, &walker, survey, error);
}

#define CHECKS_USAGE "checks, such as load_one,more,5:disk_free,less,10"

int serve_check_host_regex(const struct api *api, struct request *request, struct error *error)
{
    static const struct script script = {":", CHECKS_USAGE, false, check_named, conclude_named};

    return start_survey(api, request, &script, error);
}

int serve_check_metric_regex(const struct api *api, struct request *request, struct error *error)
{
    static const struct script script = {":", CHECKS_USAGE, true, check_matching,
                                         conclude_matching};

    return start_survey(api, request, &script, error);
}

int serve_check_same(const struct api *api, struct request *request, struct error *error)
{
    static const struct script script = {",", "checks, such as os_release,cpu_num", false,
                                         check_same, conclude_same};

    return start_survey(api, request, &script, error);
}

/* Something else, such as gmetric from cron, keeps the host alive. */
static int check_stuck(void *state, const struct host *host, double now, struct error *error)
{
    struct survey *survey = state;
    const struct series *load = host_find_series(host, "load_one");

    if (!load || now - load->updated <= STUCK_SECONDS || php_silence(host) >= ALIVE_SECONDS)
        return 0;
    pattern_begin_host(survey->hosts);

    const int ignored = survey->hosts ? pattern_match(survey->hosts, host->name, error) : 0;
    if (ignored == 0)
        text_add(results_next(&survey->bad), host->name);
    return ignored < 0 ? -1 : 0;
}

static void conclude_stuck(struct survey *survey, struct pack *out)
{
    results_write(out,
                  survey->bad.count ? "CRITICAL|Restart req'd on stuck gmonds => "
                                    : "OK|All gmonds reporting normally. No stuck gmond hosts",
                  &survey->bad);
}

int serve_check_stuck(const struct api *api, struct request *request, struct error *error)
{
    static const struct script script = {.conclude = conclude_stuck};
    static const struct walker walker = {check_stuck, send_verdict, release_survey, KEEPS_HOSTS};
    const char *ignored = parameter(request, "ignore_host_reg");
    struct survey *survey = calloc(1, sizeof *survey);

    if (!survey)
        return error_no_memory(error);
    survey->script = &script;
    survey->bad.separator = ",";
    if (ignored && !(survey->hosts = pattern_with_case("ignore_host_reg", ignored, error))) {
        release_survey(survey);
        return -1;
    }
    return walk_start(api->walks, request, &EVERY_PLACE, &walker, survey, error);
}
