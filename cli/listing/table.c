#include "listing/table.h"

#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

#include "listing/text.h"

enum { GAP = 2, NARROWEST_LAST_COLUMN = 24, UNLIMITED = 1 << 30 };

void cell_append(char cell[CELL_SIZE], const char *separator, const char *format, ...)
{
    size_t size = strlen(cell);
    char text[CELL_SIZE + 1];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (size + (size_t)snprintf(cell + size, CELL_SIZE - size, "%s%s", size > 0 ? separator : "",
                                text) >=
        CELL_SIZE)
        memcpy(cell + CELL_SIZE - sizeof "...", "...", sizeof "...");
}

void cell_text(const json_t *row, const char *key, char cell[CELL_SIZE])
{
    cell_append(cell, "", "%s", json_get_text(row, key));
}

void cell_fraction(const json_t *node, const char *key, char cell[CELL_SIZE])
{
    double number = json_get_number(node, key);

    if (!isnan(number))
        snprintf(cell, CELL_SIZE, "%.2f", number);
}

void cell_share(const json_t *row, const char *key, char cell[CELL_SIZE])
{
    double slots = json_get_number(row, key);

    (slots == floor(slots) ? cell_number : cell_fraction)(row, key, cell);
}

void cell_percent(const json_t *row, const char *key, char cell[CELL_SIZE])
{
    if (!isnan(json_get_number(row, key)))
        snprintf(cell, CELL_SIZE, "%.0f%%", 100 * json_get_number(row, key));
}

void cell_number(const json_t *row, const char *key, char cell[CELL_SIZE])
{
    double number = json_get_number(row, key);

    if (!isnan(number))
        snprintf(cell, CELL_SIZE, "%.0f", number);
}

static void write_figure(const char *format(double, char[TEXT_SIZE]), double number, char *cell)
{
    if (!isnan(number))
        format(number, cell);
}

void cell_size(const json_t *row, const char *key, char cell[CELL_SIZE])
{
    write_figure(text_size, json_get_number(row, key), cell);
}

void cell_duration(const json_t *row, const char *key, char cell[CELL_SIZE])
{
    write_figure(text_duration, json_get_number(row, key), cell);
}

void cell_time(const json_t *row, const char *key, char cell[CELL_SIZE])
{
    write_figure(text_time, json_get_number(row, key), cell);
}

void cell_task(const json_t *row, const char *key, char cell[CELL_SIZE])
{
    snprintf(cell, CELL_SIZE, "%.0f.%.0f", json_get_number(row, "job"), json_get_number(row, key));
}

/* Prints, unless `out` is NULL, as much of the UTF-8 text as fits. Returns the columns taken. */
static int show(const char *text, int room, FILE *out)
{
    int taken = 0;

    setlocale(LC_CTYPE, "C.UTF-8");
    for (size_t left = strlen(text), size; left > 0; left -= size, text += size) {
        wchar_t character;

        size = mbrtowc(&character, text, left, &(mbstate_t){0});

        int width = size <= left ? wcwidth(character) : -1;
        if (size > left)
            size = 1;
        if (taken + (width < 0 ? 1 : width) > room)
            break;
        taken += width < 0 ? 1 : width;
        if (out && width < 0)
            fputc(strchr("\n\t", *text) ? ' ' : '?', out);
        else if (out)
            fwrite(text, 1, size, out);
    }
    return taken;
}

void table_print_line(const char *text)
{
    show(text, UNLIMITED, stdout);
    putchar('\n');
}

/* A NULL row is the headings. */
static const char *cell_of(const struct column *column, const json_t *row, char cell[CELL_SIZE])
{
    if (!row)
        return column->heading;
    cell[0] = '\0';
    column->write(row, column->key, cell);
    return cell;
}

/* Returns 0 for a column that is left out. */
static int measure(const struct column *column, const json_t *rows, bool may_leave_out)
{
    char cell[CELL_SIZE];
    int widest = 0;

    for (size_t i = 0; i < json_array_size(rows); i++) {
        int width = show(cell_of(column, json_array_get(rows, i), cell), UNLIMITED, NULL);

        widest = width > widest ? width : widest;
    }
    if (widest == 0 && may_leave_out && column->flags & COLUMN_OPTIONAL)
        return 0;
    return (int)fmax(widest, (double)strlen(column->heading));
}

static void print_row(const struct column *columns, const int *widths, const json_t *row,
                      int line_width)
{
    int start = 0, printed = 0;
    char cell[CELL_SIZE];

    for (size_t i = 0; columns[i].heading; i++) {
        if (widths[i] == 0)
            continue;

        const char *text = cell_of(&columns[i], row, cell);
        bool last = !columns[i + 1].heading;
        if (!text[0] && !last)
            text = "-";

        int room = last ? (int)fmax(line_width - start, NARROWEST_LAST_COLUMN) : UNLIMITED;
        int indent = columns[i].flags & COLUMN_RIGHT ? widths[i] - show(text, room, NULL) : 0;
        if (text[0]) {
            printed += printf("%*s", start + indent - printed, "");
            printed += show(text, room, stdout);
        }
        start += widths[i] + GAP;
    }
    putchar('\n');
}

void table_print_part(struct table *table, const json_t *rows, bool more)
{
    const struct column *columns = table->columns;
    int line_width = (int)text_terminal_width(STDOUT_FILENO);

    if (line_width == 0)
        line_width = UNLIMITED;
    for (size_t i = 0; columns[i].heading; i++)
        table->widths[i] = (int)fmax(table->widths[i], measure(&columns[i], rows, !more));
    if (!table->begun)
        print_row(columns, table->widths, NULL, line_width);
    table->begun = true;
    for (size_t i = 0; i < json_array_size(rows); i++)
        print_row(columns, table->widths, json_array_get(rows, i), line_width);
}

void table_print(const struct column *columns, const json_t *rows)
{
    table_print_part(&(struct table){.columns = columns}, rows, false);
}

void table_print_record(const struct column *columns, const json_t *row)
{
    char cell[CELL_SIZE];
    int width = 0;

    for (const struct column *column = columns; column->heading; column++)
        width = (int)fmax(width, (double)strlen(column->heading));
    for (const struct column *column = columns; column->heading; column++) {
        const char *text = cell_of(column, row, cell);

        if (text[0]) {
            printf("%-*s", width + GAP, column->heading);
            table_print_line(text);
        }
    }
}
