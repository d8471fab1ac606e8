#include "input/csv.h"

#include <ctype.h>
#include <string.h>

static const char *skip_blanks(const char *next, const char *end, char separator)
{
    while (next < end && isblank((uint8_t)*next) && *next != separator)
        next++;
    return next;
}

/* Returns what follows the quoted part of a cell, or NULL if that is never closed. Its text goes to
 * `cells` if there are any. */
static const char *read_quoted(const char *cell, const char *end, struct pack *cells)
{
    const char *next = cell;

    while (next < end && *next == '"') {
        const char *text = next == cell ? next + 1 : next; /* the second of a pair is data */
        const char *closing = memchr(next + 1, '"', (size_t)(end - next - 1));

        if (!closing)
            return NULL;
        if (cells)
            pack_raw(cells, text, (size_t)(closing - text));
        next = closing + 1;
    }
    return next;
}

const char *csv_find_row_end(const char *row, const char *end, char separator, bool *open)
{
    for (const char *next = row;; next++) {
        next = read_quoted(skip_blanks(next, end, separator), end, NULL);
        *open = !next;
        while (next && next < end && *next != separator && *next != '\r' && *next != '\n')
            next++;
        if (!next || next == end)
            return NULL;
        if (*next != separator)
            return next;
    }
}

void csv_split(const char *row, char separator, struct pack *cells)
{
    const char *end = row + strlen(row);

    for (const char *next = row; next <= end; next++) {
        const char *rest = read_quoted(skip_blanks(next, end, separator), end, cells);

        if (!rest)
            rest = end;
        next = strchrnul(rest, separator);

        size_t size = (size_t)(next - rest);
        while (size > 0 && isblank((uint8_t)rest[size - 1]))
            size--;
        pack_raw(cells, rest, size);
        pack_u8(cells, '\0');
    }
}
