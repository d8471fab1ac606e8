#include "input/csv.h"

#include <ctype.h>
#include <string.h>

static bool is_among(char byte, const char *set)
{
    return byte && strchr(set, byte);
}

static const char *skip_blanks(const char *next, const char *end, const char *separators)
{
    while (next < end && isblank((uint8_t)*next) && !is_among(*next, separators))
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

const char *csv_find_row_end(const char *row, const char *end, const char *separators, bool *open)
{
    for (const char *next = row;; next++) {
        next = read_quoted(skip_blanks(next, end, separators), end, NULL);
        *open = !next;
        while (next && next < end && !is_among(*next, separators) && !is_among(*next, "\r\n"))
            next++;
        if (!next || next == end)
            return NULL;
        if (!is_among(*next, separators))
            return next;
    }
}

void csv_split(const char *row, char separator, struct pack *cells)
{
    const char *end = row + strlen(row);
    const char separators[] = {separator, '\0'};

    for (const char *next = row; next <= end; next++) {
        const char *rest = read_quoted(skip_blanks(next, end, separators), end, cells);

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
