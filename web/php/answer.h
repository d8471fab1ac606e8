/* What ganglia-web's scripts have in common: how they find a host and a value, and their text. */
#pragma once

#include "api/routes.h"
#include "ganglia/model/model.h"

/* Ends the request with that body, which it takes over. */
void php_send(struct request *request, const char *type, struct pack *body);
int php_say(struct request *request, const char *format, ...) PRINTF_LIKE(2);

/* The host of that name; else one that differs only in case; else, if `partly`, the first that has
 * it in its name. NULL for none. */
const struct host *php_find_host(const struct model *model, const char *name, bool partly);

struct php_value {
    const char *text;
    const char *units;
    bool stale;
    char room[NUMBER_TEXT_SIZE];
};

/* Of a metric, or of a fact that ganglia-web lists among them, such as ip_address. */
bool php_read(const struct host *host, const char *metric, struct php_value *value);
void php_read_series(const struct series *series, struct php_value *value);

/* Whole seconds since the host was heard. */
long long php_silence(const struct host *host);
