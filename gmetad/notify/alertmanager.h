/* Alerts as Alertmanager's API takes them, at /api/v2/alerts. Private to the notifier. */
#pragma once

#include "ganglia/alerts.h"

/* Alertmanager ends an alert by itself unless it is told again within four of these. */
enum { ALERTMANAGER_RESEND_SECONDS = 60 };

json_t *alertmanager_alert(const struct view_alert *alert, bool is_firing);
