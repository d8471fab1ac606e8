#include "php/answer.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "api/metric.h"
#include "base/clock.h"
#include "base/json.h"
#include "select/lookup.h"

struct answer {
    const char *type;
    struct pack body;
};

static int render(void *data, struct reply *reply, UNUSED struct error *error)
{
    const struct answer *answer = data;

    reply->type = answer->type;
    reply->body.failed = answer->body.failed;
    pack_as_utf8(&reply->body, answer->body.data, answer->body.size);
    return 0;
}

static void release(void *data)
{
    pack_release(&((struct answer *)data)->body);
    free(data);
}

void php_send(struct request *request, const char *type, struct pack *body)
{
    static const struct renderer renderer = {render, release, .slow = false};
    struct answer *answer = malloc(sizeof *answer);

    if (answer) {
        *answer = (struct answer){type, *body};
        request_render(request, &renderer, answer);
    } else {
        pack_release(body);
        request_fail(request, ENOMEM, strerror(ENOMEM));
    }
    *body = (struct pack){0};
}

int php_say(struct request *request, const char *format, ...)
{
    char text[2 * MODEL_USUAL_TEXT_BYTES];
    struct pack body = {0};
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    text_add(&body, text);
    php_send(request, TYPE_TEXT, &body);
    return 0;
}

const struct host *php_find_host(const struct model *model, const char *name, bool partly)
{
    const struct host *host = lookup_host(model, "", "", name, NULL), *partial = NULL;
    const struct cluster *cluster;

    for (size_t in = 0; !host && (cluster = model_next_cluster(model, &in));)
        for (size_t at = 0; (host = cluster_next_host(cluster, &at));) {
            if (strcasecmp(host->name, name) == 0)
                break;
            if (partly && !partial && strstr(host->name, name))
                partial = host;
        }
    return host ? host : partial;
}

long long php_silence(const struct host *host)
{
    return (long long)(clock_monotonic() - host->heard);
}

void php_read_series(const struct series *series, struct php_value *value)
{
    value->text = series_text(series, value->room);
    value->units = series->metadata->units;
    value->stale = metric_is_stale(series, clock_monotonic());
}

bool php_read(const struct host *host, const char *metric, struct php_value *value)
{
    const struct series *series = lookup_series(host, metric);
    const long long silence = php_silence(host), days = silence / 86400;

    *value = (struct php_value){.text = value->room, .units = ""};
    if (series)
        php_read_series(series, value);
    else if (strcmp(metric, "ip_address") == 0)
        value->text = host->address;
    else if (strcmp(metric, "location") == 0)
        value->text = host->location;
    else if (strcmp(metric, "gmond_started") == 0)
        snprintf(value->room, sizeof value->room, "%u", host->started);
    else if (strcmp(metric, "last_reported_uptime_in_sec") == 0)
        snprintf(value->room, sizeof value->room, "%lld", silence);
    else if (strcmp(metric, "last_reported_timestamp") == 0)
        snprintf(value->room, sizeof value->room, "%lld", (long long)clock_wall() - silence);
    else if (strcmp(metric, "last_reported") == 0)
        snprintf(value->room, sizeof value->room, "%d day%s, %d:%02d:%02d", (int)days,
                 days == 1 ? "" : "s", (int)(silence / 3600 % 24), (int)(silence / 60 % 60),
                 (int)(silence % 60));
    else
        return false;
    return true;
}
