#include "slurm/columns.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/json.h"

enum { WIDEST = 4096 };

static int read_width(const char *text, const char **rest)
{
    long width = strtol(text, (char **)rest, 10);

    return (int)MAX(MIN(width, WIDEST), -WIDEST);
}

static int add(struct layout *layout, struct layout_column column, struct error *error)
{
    return array_push(&layout->columns, column) < 0 ? error_no_memory(error) : 0;
}

int layout_add_format(struct layout *layout, const char *format, const struct field *fields,
                      struct error *error)
{
    struct layout_column column = {.after = format};

    for (;;) {
        column.after_length = (int)strcspn(column.after, "%");
        format = column.after + column.after_length;
        if (add(layout, column, error) < 0)
            return -1;
        if (!*format++)
            return 0;

        bool is_right = *format == '.';
        int width = isdigit((unsigned char)format[is_right])
                        ? read_width(format + is_right, &format)
                        : (format += is_right, 0);
        const struct field *field = fields;
        while (field->heading && field->letter != *format)
            field++;
        if (!field->heading)
            return error_set(error, EINVAL, "the format %%%.1s is not supported", format);
        column = (struct layout_column){field, is_right ? width : -width, .after = format + 1};
    }
}

static const struct field *find_named(const struct field *fields, const char *name, size_t length)
{
    const struct field *found = NULL;

    for (const struct field *field = fields; length > 0 && field->heading; field++)
        if (strncasecmp(field->heading, name, length) == 0 && (!found || !field->heading[length]))
            found = field;
    return found;
}

int layout_add_names(struct layout *layout, const char *names, const struct field *fields,
                     struct error *error)
{
    while (*(names += strspn(names, ", "))) {
        size_t length = strcspn(names, "%, ");
        const struct field *field = find_named(fields, names, length);

        if (!field)
            return error_set(error, EINVAL, "the field \"%.*s\" is not supported", (int)length,
                             names);
        names += length;

        int width = *names == '%' ? read_width(names + 1, &names) : field->width;
        if (add(layout, (struct layout_column){field, width, " ", 1}, error) < 0)
            return -1;
    }
    return 0;
}

/* Another user's job name must not pass for a further column or row. */
static void print_text(const struct layout *layout, const char *text, int length, FILE *out)
{
    for (int i = 0; i < length; i++) {
        bool is_separator =
            text[i] == '|' || (layout->delimiter && text[i] == layout->delimiter[0] &&
                               !isalnum((unsigned char)text[i]) && !strchr("-_:.", text[i]));

        putc(iscntrl((unsigned char)text[i]) || is_separator ? '_' : text[i], out);
    }
}

static void print_cell(const struct layout *layout, const struct layout_column *column,
                       const char *text, bool may_cut, FILE *out)
{
    int width = layout->delimiter ? 0 : abs(column->width), length = (int)strlen(text);
    bool is_cut = may_cut && width > 0 && length > width, is_marked = is_cut && layout->marks_cuts;

    if (is_cut)
        length = width - is_marked;
    while (is_cut && length > 0 && (text[length] & 0xc0) == 0x80) /* within a character */
        length--;

    int padding = MAX(width - length - is_marked, 0);
    fprintf(out, "%*s", column->width > 0 ? padding : 0, "");
    print_text(layout, text, length, out);
    fprintf(out, "%s%*s", is_marked ? "+" : "", column->width > 0 ? 0 : padding, "");
}

void layout_print(const struct layout *layout, const json_t *row, FILE *out)
{
    ARRAY_EACH (column, &layout->columns) {
        const struct field *field = column->field;
        bool is_last = column == &layout->columns.items[layout->columns.count - 1];

        if (field)
            print_cell(layout, column, row ? json_get_text(row, field->key) : field->heading,
                       !row || !field->is_whole, out);
        if (!layout->delimiter)
            fprintf(out, "%.*s", column->after_length, column->after);
        else if (!is_last || layout->ends_with_delimiter)
            fputs(layout->delimiter, out);
    }
    putc('\n', out);
}

void layout_print_rule(const struct layout *layout, FILE *out)
{
    ARRAY_EACH (column, &layout->columns) {
        for (int i = 0;
             i < (column->width ? abs(column->width) : (int)strlen(column->field->heading)); i++)
            putc('-', out);
        putc(' ', out);
    }
    putc('\n', out);
}
