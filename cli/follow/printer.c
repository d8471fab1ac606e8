#include "follow/printer.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

enum { LONGEST_HELD_LINE = 256 << 10 };

/* What a task of a live job has written since its last newline. */
struct open_line {
    uint32_t index;
    uint64_t attempt;
    struct pack tag;
    struct pack held[2];
    bool in_line[2]; /* the line's start is printed already */
    UT_hash_handle hh;
};

void printer_note_task(struct printer *printer, struct string_list arguments)
{
    if (printer->tag_kind != TAG_ARGUMENTS)
        return;
    pack_raw(&printer->arguments, arguments.bytes, arguments.size);
    printer->arguments.failed |= array_push(&printer->ends, printer->arguments.size) < 0;
}

static struct string_list arguments_of(const struct printer *printer,
                                       const struct client_output *output)
{
    const size_t *ends = printer->ends.items;

    if (output->result)
        return output->result->arguments;
    if (output->index >= printer->ends.count || !printer->arguments.data ||
        printer->arguments.failed)
        return (struct string_list){0};

    size_t start = output->index > 0 ? ends[output->index - 1] : 0;
    return (struct string_list){(const char *)printer->arguments.data + start,
                                ends[output->index] - start};
}

static void make_tag(const struct printer *printer, const struct client_output *output,
                     struct pack *tag)
{
    struct string_list arguments = arguments_of(printer, output);
    char number[16];

    pack_reset(tag);
    if (printer->tag_kind == TAG_NODE) {
        pack_text(tag, output->node);
        pack_raw(tag, ": ", 2);
    } else if (printer->tag_kind == TAG_ARGUMENTS && arguments.size > 0) {
        STRING_LIST_EACH (argument, arguments) {
            pack_text(tag, argument);
            pack_u8(tag, argument + strlen(argument) + 1 < arguments.bytes + arguments.size ? ' '
                                                                                            : '\t');
        }
    } else if (printer->tag_kind != TAG_NONE) {
        snprintf(number, sizeof number, "%u%s", output->number,
                 printer->tag_kind == TAG_RANK ? ": " : "\t");
        pack_text(tag, number);
    }
}

static void print_tagged(struct screen *screen, enum control_stream stream, const struct pack *tag,
                         bool *in_line, const uint8_t *bytes, size_t size)
{
    while (size > 0) {
        const uint8_t *newline = tag->size > 0 ? memchr(bytes, '\n', size) : NULL;
        size_t part = newline ? (size_t)(newline - bytes) + 1 : size;

        if (!*in_line)
            screen_write(screen, stream, tag->data, tag->size);
        screen_write(screen, stream, bytes, part);
        *in_line = bytes[part - 1] != '\n';
        bytes += part;
        size -= part;
    }
}

static void print_held(struct printer *printer, struct open_line *line, enum control_stream stream)
{
    struct pack *held = &line->held[stream];

    if (held->failed)
        printer->screen->failure = ENOMEM;
    print_tagged(printer->screen, stream, &line->tag, &line->in_line[stream], held->data,
                 held->size);
    pack_reset(held);
}

static void close_line(struct printer *printer, struct open_line *line)
{
    for (enum control_stream stream = STREAM_OUTPUT; stream <= STREAM_ERRORS; stream++) {
        print_held(printer, line, stream);
        if (line->in_line[stream] && line->tag.size > 0)
            screen_write(printer->screen, stream, "\n", 1);
        pack_release(&line->held[stream]);
    }
    pack_release(&line->tag);
    free(line);
}

static struct open_line *find_line(const struct printer *printer, uint32_t index)
{
    struct open_line *line;

    HASH_FIND(hh, printer->open_lines, &index, sizeof index, line);
    return line;
}

void printer_end_task(struct printer *printer, uint32_t index)
{
    struct open_line *line = find_line(printer, index);

    printer->in_line[STREAM_OUTPUT] = printer->in_line[STREAM_ERRORS] = false;
    if (line) {
        HASH_DEL(printer->open_lines, line);
        close_line(printer, line);
    }
}

static struct open_line *line_of(struct printer *printer, const struct client_output *output)
{
    struct open_line *line = find_line(printer, output->index);

    if (line && line->attempt == output->attempt)
        return line;
    printer_end_task(printer, output->index);
    line = calloc(1, sizeof *line);
    if (!line)
        return NULL;
    line->index = output->index;
    line->attempt = output->attempt;
    HASH_ADD(hh, printer->open_lines, index, sizeof line->index, line);
    if (HASH_ADD_FAILED(line)) {
        free(line);
        return NULL;
    }
    make_tag(printer, output, &line->tag);
    return line;
}

static void take_live(struct printer *printer, const struct client_output *output)
{
    struct open_line *line = line_of(printer, output);

    if (!line) {
        printer->screen->failure = ENOMEM;
        return;
    }

    struct pack *held = &line->held[output->stream];
    const uint8_t *newline = memrchr(output->data, '\n', output->size);
    size_t ready = newline ? (size_t)(newline - output->data) + 1 : 0;
    if (printer->unbuffered || held->size + output->size - ready > LONGEST_HELD_LINE)
        ready = output->size;
    if (ready > 0)
        print_held(printer, line, output->stream);
    print_tagged(printer->screen, output->stream, &line->tag, &line->in_line[output->stream],
                 output->data, ready);
    pack_raw(held, output->data + ready, output->size - ready);
}

void printer_take(struct printer *printer, const struct client_output *output)
{
    if (!output->result) {
        take_live(printer, output);
        return;
    }
    make_tag(printer, output, &printer->tag);
    print_tagged(printer->screen, output->stream, &printer->tag, &printer->in_line[output->stream],
                 output->data, output->size);
}

void printer_close(struct printer *printer)
{
    struct open_line *line = printer->open_lines;

    HASH_CLEAR(hh, printer->open_lines);
    while (line) {
        struct open_line *next = line->hh.next;

        close_line(printer, line);
        line = next;
    }
    pack_release(&printer->tag);
    pack_release(&printer->arguments);
    array_release(&printer->ends);
}
