#include "history/span.h"

#include <errno.h>
#include <math.h>

#include "base/clock.h"
#include "base/when.h"
#include "http/parameter.h"

enum { HOUR = 3600, DAY = 24 * HOUR };

const struct span_parameters API_SPAN = {"start", "end", "range"};

static int read_time(const char *text, int64_t now, int64_t *time, struct error *error)
{
    double seconds;

    if (when_parse(text, (double)now, &seconds, error) < 0)
        return -1;
    *time = (int64_t)seconds;
    return 0;
}

int span_read(const struct request *request, const struct span_parameters *names, struct span *span,
              struct error *error)
{
    const char *start = parameter(request, names->start), *end = parameter(request, names->end);
    const char *length = parameter(request, names->length);
    const int64_t now = (int64_t)ceil(clock_wall());
    int64_t seconds = HOUR;

    span->end = now;
    if (end && read_time(end, now, &span->end, error) < 0)
        return error_prefix(error, "%s: ", names->end);
    /* ganglia-web sends r=custom along with a start. */
    if (!start && length && when_parse_length(length, &seconds, error) < 0)
        return error_prefix(error, "%s: ", names->length);
    span->start = span->end > seconds ? span->end - seconds : 0;
    if (start && read_time(start, now, &span->start, error) < 0)
        return error_prefix(error, "%s: ", names->start);

    if (span->start >= span->end)
        return error_set(error, EINVAL, "%s: it must be before %s", names->start, names->end);
    if (span->end - span->start > (int64_t)WHEN_LONGEST_DAYS * DAY)
        return error_set(error, EINVAL, "%s: a range has at most %d days", names->start,
                         WHEN_LONGEST_DAYS);
    return 0;
}
