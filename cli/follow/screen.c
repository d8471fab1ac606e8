#include "follow/screen.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "follow/interrupts.h"
#include "listing/text.h"

#define ERASE_TO_END "\033[K"

enum { WRITE_SIZE = 64 << 10, USUAL_WIDTH = 80 };

static int descriptor_of(enum control_stream stream)
{
    return stream == STREAM_OUTPUT ? STDOUT_FILENO : STDERR_FILENO;
}

void screen_open(struct screen *screen)
{
    screen->is_terminal[STREAM_OUTPUT] = isatty(STDOUT_FILENO);
    screen->is_terminal[STREAM_ERRORS] = isatty(STDERR_FILENO);
}

static void erase_status(struct screen *screen)
{
    if (screen->status_shown)
        fputs(screen->is_terminal[STREAM_ERRORS] ? "\r" ERASE_TO_END : "\n", stderr);
    screen->status_shown = false;
}

void screen_close(struct screen *screen)
{
    screen_flush(screen);
    erase_status(screen);
    pack_release(&screen->unwritten);
}

static void write_now(struct screen *screen, const uint8_t *bytes, size_t size)
{
    int descriptor = descriptor_of(screen->stream);

    if (size == 0 || screen->failure)
        return;
    if (screen->is_terminal[screen->stream] || screen->stream == STREAM_ERRORS) {
        erase_status(screen);
        screen->in_line = bytes[size - 1] != '\n';
    }
    while (size > 0 && !screen->failure) {
        ssize_t written = write(descriptor, bytes, size);

        if (written >= 0) {
            bytes += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){descriptor, POLLOUT, 0}, 1, -1);
        } else if (errno != EINTR) {
            screen->failure = errno;
        }
        if (size > 0 && interrupts_are_pending())
            screen->failure = EINTR;
    }
}

void screen_flush(struct screen *screen)
{
    if (screen->unwritten.failed)
        screen->failure = ENOMEM;
    write_now(screen, screen->unwritten.data, screen->unwritten.size);
    pack_reset(&screen->unwritten);
}

void screen_write(struct screen *screen, enum control_stream stream, const void *bytes, size_t size)
{
    if (size == 0)
        return;
    if (stream != screen->stream || screen->unwritten.size + size >= WRITE_SIZE)
        screen_flush(screen);
    screen->stream = stream;
    if (size >= WRITE_SIZE)
        write_now(screen, bytes, size);
    else
        pack_raw(&screen->unwritten, bytes, size);
}

void screen_say(struct screen *screen, const char *format, ...)
{
    struct error message;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message.text, sizeof message.text, format, arguments);
    va_end(arguments);
    screen_flush(screen);
    erase_status(screen);
    if (screen->in_line)
        fputc('\n', stderr);
    screen->in_line = false;
    log_info("%s", message.text);
}

unsigned screen_status_width(const struct screen *screen)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    unsigned width = text_terminal_width(STDERR_FILENO);

    if (screen->in_line || (foreground > 0 && foreground != getpgrp()))
        return 0;
    return (width > 0 ? width : USUAL_WIDTH) - 1; /* the last column would wrap */
}

void screen_show_status(struct screen *screen, const char *text)
{
    fprintf(stderr, "\r%s%s", text, screen->is_terminal[STREAM_ERRORS] ? ERASE_TO_END : "");
    screen->status_shown = true;
}
