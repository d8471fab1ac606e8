/* ganglia-web's Nagios checks of one host. The answers keep its words, which scripts parse. */
#include <stdlib.h>

#include "http/parameter.h"
#include "php/check.h"

#define NO_HOST " - Hostname info not available. Likely invalid hostname"

int serve_check_metric(const struct api *api, struct request *request, UNUSED struct error *error)
{
    const char *name = parameter(request, "host"), *metric = parameter(request, "metric_name");
    const char *test = parameter(request, "operator"),
               *limit = parameter(request, "critical_value");
    struct results result = {0};
    struct php_value value;

    if (!name || !metric || !test || !limit)
        return php_say(request,
                       "You need to supply host, metric_name, operator and critical_value");

    const struct host *host = php_find_host(api->view->model, name, false);
    if (!host)
        return php_say(request, "UNKNOWN|%s" NO_HOST, name);
    if (!php_read(host, metric, &value))
        return php_say(
            request,
            "UNKNOWN|%s - Invalid metric request for this host. Please check metric exists.",
            metric);
    results_add(&result, check_passes(value.text, test, limit) ? "OK|" : "CRITICAL|", NULL, metric,
                &value);
    php_send(request, TYPE_TEXT, &result.text);
    return 0;
}

int serve_check_heartbeat(const struct api *api, struct request *request,
                          UNUSED struct error *error)
{
    const char *name = parameter(request, "host");
    struct php_value silence;
    double threshold;

    if (!name)
        return php_say(request, "You need to supply host and if you'd like threshold");
    if (!parameter(request, "threshold") ||
        parameter_real(request, "threshold", &threshold, NULL) < 0)
        threshold = 25;

    const struct host *host = php_find_host(api->view->model, name, true);
    if (!host)
        return php_say(request, "UNKNOWN|%s" NO_HOST, name);
    php_read(host, "last_reported", &silence);
    return php_say(request, "%s|Last beacon received %s",
                   (double)php_silence(host) < threshold ? "OK" : "CRITICAL", silence.text);
}

struct outcome {
    struct results ok, warning, critical;
};

typedef void judge(const struct host *host, const struct checks *checks, struct outcome *outcome,
                   struct pack *out);

static void judge_critical(const struct host *host, const struct checks *checks,
                           struct outcome *outcome, struct pack *out)
{
    struct results *bad = &outcome->critical;
    struct php_value value;

    bad->separator = ", ";
    for (size_t i = 0; i < checks->count; i++) {
        const char *const *check = checks->fields[i];

        if (!php_read(host, check[0], &value))
            text_format(results_next(bad), "UNKNOWN %s not found", check[0]);
        else if (!check_passes(value.text, check[1], check[2]))
            results_add(bad, "CRITICAL ", NULL, check[0], &value);
    }
    if (!bad->count) {
        text_format(out, "OK| Num OK: %zu", checks->count);
        return;
    }
    text_format(out, "CRITICAL| Num CRIT/UNK: %zu Num OK: %zu", bad->count,
                checks->count - bad->count);
    results_write(out, " -- ", bad);
}

static void judge_with_warnings(const struct host *host, const struct checks *checks,
                                struct outcome *outcome, struct pack *out)
{
    struct results *ok = &outcome->ok, *warning = &outcome->warning, *critical = &outcome->critical;
    struct php_value value;

    for (size_t i = 0; i < checks->count; i++) {
        const char *const *check = checks->fields[i];

        if (!php_read(host, check[0], &value))
            continue;
        if (check_fails(value.text, check[3], check[4]))
            results_add(critical, "CRITICAL ", NULL, check[0], &value);
        else if (check_fails(value.text, check[1], check[2]))
            results_add(warning, "WARNING ", NULL, check[0], &value);
        else
            results_add(ok, "OK ", NULL, check[0], &value);
    }
    if (critical->count) {
        text_format(out, "CRITICAL|System check - CRIT: (%zu) WARN: (%zu) OK: (%zu)",
                    critical->count, warning->count, ok->count);
        results_write(out, " --", critical);
    } else if (warning->count) {
        text_format(out, "WARNING|System check - WARN: (%zu) OK: (%zu)", warning->count, ok->count);
    } else if (ok->count) {
        text_format(out, "OK|System check - OK: (%zu) ", ok->count);
    } else {
        text_add(out, "UNKNOWN|System check - No metrics returned values");
        return;
    }
    if (critical->count || warning->count)
        results_write(out, " --", warning);
    results_write(out, "--", ok);
}

static int check_several(const struct api *api, struct request *request, const char *preamble,
                         judge *give_verdict, struct error *error)
{
    const char *name = parameter(request, "host"), *text = parameter(request, "checks");
    struct outcome outcome = {{.separator = ","}, {.separator = ","}, {.separator = ","}};
    struct pack out = {0};
    struct checks checks;

    if (!name || !text)
        return php_say(request, "You need to supply host and list of checks");

    const struct host *host = php_find_host(api->view->model, name, true);
    if (!host)
        return php_say(request, "UNKNOWN|%s%s" NO_HOST, preamble, name);

    const int result = checks_parse(text, ":", &checks, error);
    if (result == 0) {
        give_verdict(host, &checks, &outcome, &out);
        php_send(request, TYPE_TEXT, &out);
    }
    pack_release(&outcome.ok.text);
    pack_release(&outcome.warning.text);
    pack_release(&outcome.critical.text);
    free(checks.text);
    return result;
}

int serve_check_multiple(const struct api *api, struct request *request, struct error *error)
{
    return check_several(api, request, "", judge_critical, error);
}

int serve_check_multiple_warn(const struct api *api, struct request *request, struct error *error)
{
    return check_several(api, request, "System check - ", judge_with_warnings, error);
}
