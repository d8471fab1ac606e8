#include "plugin/health.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/loop.h"

enum { SEND_EVERY_SECONDS = 60, EXPIRY_SECONDS = 300, NAME_SIZE = 128, MOST_DOUBLINGS = 16 };

struct health {
    char name[NAME_SIZE];
    struct publication *publication;
    struct event *repeat;
    int useless_rounds;
    struct complaint failing;
};

static void on_repeat(evutil_socket_t socket UNUSED, short what UNUSED, void *publication)
{
    publication_send(publication);
}

struct health *health_create(const struct plugin_context *context, const char *name)
{
    struct health *health = calloc(1, sizeof *health);
    char metric[MODEL_NAME_SIZE];
    struct metric_description description = {
        metric,
        METRIC_UINT16,
        "%hu",
        "",
        SLOPE_BOTH,
        SEND_EVERY_SECONDS,
        "plugins",
        .summary = "1 if the plugin's last run went well, and otherwise 0",
        .dmax = EXPIRY_SECONDS};

    if (!health)
        return NULL;
    snprintf(health->name, sizeof health->name, "%s", name);
    snprintf(metric, sizeof metric, "plugin_%s_health", health->name);
    for (char *character = metric; *character; character++) {
        if (isascii(*character) && !isalnum(*character) && *character != '-' && *character != '.')
            *character = '_';
    }
    health->publication = publication_create(context->announcer, &description);
    health->repeat = event_new(context->base, -1, EV_PERSIST, on_repeat, health->publication);
    if (health->publication && health->repeat)
        return health;
    health_destroy(health);
    return NULL;
}

void health_destroy(struct health *health)
{
    if (!health)
        return;
    loop_free_event(health->repeat);
    publication_destroy(health->publication);
    free(health);
}

/* A plugin that fails every other time is still logged only now and then. */
void health_note(struct health *health, const char *fault, bool useless)
{
    struct reading reading = {READING_NUMBER, fault ? 0 : 1};

    health->useless_rounds = useless ? fmin(health->useless_rounds + 1, MOST_DOUBLINGS) : 0;
    if (fault)
        log_complain(&health->failing, "plugin %s: %s", health->name, fault);
    if (publication_set(health->publication, &reading) > 0) {
        publication_send(health->publication);
        loop_after(health->repeat, SEND_EVERY_SECONDS);
    }
}

double health_pause(const struct health *health, double interval)
{
    return fmax(interval,
                fmin(ldexp(interval, health->useless_rounds), HEALTH_LONGEST_PAUSE_SECONDS));
}
