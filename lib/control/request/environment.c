/* Which of the user's variables a job gets: all, unless --export lists some. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "control/job/ulimits.h"
#include "control/job/wrapping.h"
#include "control/request/parts.h"

/* What a log-in would give. */
static const char BASICS[] = "HOME USER LOGNAME SHELL PATH LANG";

/* Commands pass some of their settings to a gang's ranks in variables. */
static bool is_for_ranks(const struct job_request *request, const char *entry)
{
    return request->spec.kind == JOB_GANG && starts_with(entry, "VAGUS_");
}

/* `list` has names or assignments, with any of `separators` between. Returns the one for `entry`.
 */
static const char *find(const char *list, const char *separators, const char *entry)
{
    size_t wanted = strcspn(entry, "=");

    for (size_t length; list && *(list += strspn(list, ", ")); list += length) {
        length = strcspn(list, separators);
        if (length >= wanted && strncmp(list, entry, wanted) == 0 &&
            (length == wanted || list[wanted] == '='))
            return list;
    }
    return NULL;
}

static bool exports_all(const char *exports)
{
    return !exports || find(exports, ",", "ALL") || find(exports, ",", "all");
}

void environment_finish(struct job_request *request)
{
    const char *exports = request->exports, *own = getenv(WRAPPING_OWN_VARIABLES);
    bool all = exports_all(exports);

    ulimits_describe(&request->environment);
    for (char **entry = environ; *entry; entry++) {
        const char *listed = find(exports, ",", *entry);
        bool is_assigned = listed && listed[strcspn(listed, ",=")] == '=';

        if (!is_assigned && !find(own, " ", *entry) &&
            (all || listed || find(BASICS, " ", *entry) || is_for_ranks(request, *entry)))
            string_list_add(&request->environment, *entry);
    }
    for (size_t length; exports && *(exports += strspn(exports, ", ")); exports += length) {
        length = strcspn(exports, ",");
        if (memchr(exports, '=', length))
            pack_format(&request->environment, "%.*s", (int)length, exports);
    }
}
