#include "notify/alertmanager.h"

#include <math.h>
#include <time.h>

#include "base/clock.h"
#include "base/json.h"

static json_t *time_json(double seconds)
{
    char text[32];
    struct tm parts;

    strftime(text, sizeof text, "%FT%TZ", gmtime_r(&(time_t){(time_t)seconds}, &parts));
    return json_string(text);
}

json_t *alertmanager_alert(const struct view_alert *alert, bool is_firing)
{
    json_t *plain = view_alert_json(alert), *labels = json_object_get(plain, "labels");
    json_t *notes = json_pack("{sO}", "condition", json_object_get(plain, "condition"));
    double now = clock_wall();

    /* Our labels override the metric's, so that no sender can pose as another host or rule. */
    json_object_set(labels, "alertname", json_object_get(plain, "name"));
    json_object_set(labels, "cluster", json_object_get(plain, "cluster"));
    json_object_set(labels, "host", json_object_get(plain, "host"));
    if (alert->metric)
        json_object_set(labels, "metric", json_object_get(plain, "metric"));
    if (isfinite(alert->value))
        json_object_set_new(notes, "value", json_sprintf("%.15g", alert->value));

    json_t *result = json_pack("{sO so so so}", "labels", labels, "annotations", notes, "startsAt",
                               time_json(fmin(alert->since, now)), "endsAt",
                               time_json(now + (is_firing ? 4 * ALERTMANAGER_RESEND_SECONDS : 0)));
    json_decref(plain);
    return result;
}
