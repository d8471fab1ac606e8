#include "host/reply.h"

#include <fcntl.h>
#include <locale.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <unistd.h>

static struct {
    FILE *requests, *replies;
    char *request;
    size_t room;
    locale_t plain; /* a plugin may set a locale with a decimal comma */
} conversation;

int reply_open(void)
{
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    struct rlimit descriptors;

    /* A plugin that hangs would never see the end of its input. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);

    /* gmond has raised the limit on descriptors, but old code that uses select() needs the usual
     * one. */
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0 && descriptors.rlim_cur > FD_SETSIZE) {
        descriptors.rlim_cur = FD_SETSIZE;
        setrlimit(RLIMIT_NOFILE, &descriptors);
    }
    conversation.plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    conversation.requests = fdopen(fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0), "r");
    conversation.replies = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "w");
    if (!conversation.plain || !conversation.requests || !conversation.replies ||
        dup2(nothing, STDIN_FILENO) < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0) {
        perror("cannot set up the streams");
        return -1;
    }
    close(nothing);
    return setvbuf(stdout, NULL, _IOLBF, 0);
}

const char *reply_await_request(void)
{
    ssize_t length = getline(&conversation.request, &conversation.room, conversation.requests);

    if (length <= 0)
        return NULL;
    conversation.request[length - 1] = '\0';
    return conversation.request;
}

static void put_quoted(const char *prefix, const char *text)
{
    FILE *out = conversation.replies;

    fprintf(out, "\"%s", prefix);
    for (; *text; text++) {
        if (*text == '"' || *text == '\\' || *text == '\n')
            putc('\\', out);
        putc(*text == '\n' ? 'n' : *text, out);
    }
    putc('"', out);
}

void reply_name(const char *name)
{
    put_quoted("", name ? name : "");
    putc(' ', conversation.replies);
}

void reply_label(const char *key, const char *value, bool is_first)
{
    putc(is_first ? '{' : ',', conversation.replies);
    put_quoted("", key ? key : "");
    putc('=', conversation.replies);
    put_quoted("", value ? value : "");
}

void reply_end_labels(void)
{
    fputs("} ", conversation.replies);
}

void reply_number(double number)
{
    locale_t before = uselocale(conversation.plain);

    fprintf(conversation.replies, "%.17g", number);
    uselocale(before);
}

void reply_text(const char *text)
{
    put_quoted("", text);
}

void reply_option(const char *prefix, const char *key, const char *value)
{
    if (!value)
        return;
    putc(' ', conversation.replies);
    put_quoted(prefix, key);
    putc('=', conversation.replies);
    put_quoted("", value);
}

void reply_count_option(const char *key, unsigned count)
{
    fprintf(conversation.replies, " %s=%u", key, count);
}

void reply_end_line(void)
{
    putc('\n', conversation.replies);
}

void reply_raw(const char *lines, size_t size)
{
    fwrite(lines, 1, size, conversation.replies);
}

void reply_line(const char *start, const char *text)
{
    fprintf(conversation.replies, "%s%.*s\n", start, (int)strcspn(text, "\n"), text);
    fflush(conversation.replies);
}
