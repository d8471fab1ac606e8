#include "request/script.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parse.h"
#include "control/template/template.h"

enum { LARGEST_SCRIPT = 1 << 20, LONGEST_DIRECTIVE = 4096 };

bool script_is_named(const char *word)
{
    struct stat status;
    char start[8] = "";

    if (stat(word, &status) < 0 || !S_ISREG(status.st_mode))
        return false;

    int file = open(word, O_RDONLY | O_CLOEXEC);
    bool readable = read(file, start, sizeof start - 1) >= 0;
    file_close(file);
    if (!readable || strncmp(start, "\177ELF", 4) == 0)
        return false;
    return strncmp(start + parse_mark_size(start), "#!", 2) == 0 || strpbrk(word, "./");
}

static bool is_on_path(const char *program)
{
    char path[PATH_MAX];

    for (const char *folder = getenv("PATH"); folder && *folder;) {
        size_t length = strcspn(folder, ":");

        if (file_path(path, NULL, "%.*s/%s", (int)length, folder, program) == 0 &&
            access(path, X_OK) == 0)
            return true;
        folder += length + (folder[length] == ':');
    }
    return false;
}

bool script_is_missing(const char *word)
{
    bool is_code = strpbrk(word, " \t\n;&|<>(){}$`'\"\\=*?[~");

    return !is_code && strpbrk(word, "./") && access(word, F_OK) < 0 && !is_on_path(word);
}

/* Converts CRLF or CR line ends to LF. A script that merely holds a CR somewhere keeps it. */
static void mend_line_ends(char *text)
{
    const char *from = text + parse_mark_size(text);
    bool ends_with_cr = from[strcspn(from, "\r\n")] == '\r';
    bool has_lf = strchr(from, '\n');

    for (; *from; from++) {
        if (*from == '\r' && !has_lf)
            *text++ = '\n';
        else if (!ends_with_cr || from[0] != '\r' || from[1] != '\n')
            *text++ = *from;
    }
    *text = '\0';
}

static int read_input(struct pack *script, struct error *error)
{
    char chunk[16 << 10];
    ssize_t size;

    while ((size = read(STDIN_FILENO, chunk, sizeof chunk)) > 0 && script->size <= LARGEST_SCRIPT)
        pack_raw(script, chunk, (size_t)size);
    if (size < 0)
        return error_system(error, "cannot read standard input");
    if (script->size > LARGEST_SCRIPT)
        return error_set(error, EFBIG, "the script is over the limit of %d bytes", LARGEST_SCRIPT);
    pack_u8(script, '\0');
    script->size--;
    return script->failed ? error_no_memory(error) : 0;
}

int script_load(struct job_request *request, const char *path, struct error *error)
{
    struct pack *script = &request->script;
    const char *name = path ? path : "standard input";

    if ((path ? file_read(path, LARGEST_SCRIPT, script, error) : read_input(script, error)) < 0)
        return -1;

    char *text = (char *)script->data;
    if (strlen(text) < script->size)
        return error_set(error, EINVAL, "%s has NUL bytes, so it is no script; save it as UTF-8",
                         name);
    mend_line_ends(text);
    if (!text[0])
        return error_set(error, EINVAL, "there is no script in %s", name);
    request->spec.script = text;
    if (!request->spec.name)
        request->spec.name = path ? basename(path) : "script";
    return 0;
}

/* A directive is split as the command `vagus` with those words would be. */
static bool split_directive(const char *line, size_t length, struct pack *words)
{
    char code[LONGEST_DIRECTIVE];
    struct pack split = {0};

    snprintf(code, sizeof code, "vagus%.*s", (int)length, line);

    bool plain = template_split(code, (struct string_list){0}, &split);
    for (char *mark = code; !plain && (mark = strchr(mark + 1, '#'));) {
        *mark = '\0';
        plain = strchr(" \t", mark[-1]) && template_split(code, (struct string_list){0}, &split);
        *mark = '#';
    }
    if (plain)
        pack_raw(words, split.data + sizeof "vagus", split.size - sizeof "vagus");
    pack_release(&split);
    return plain;
}

int script_read_directives(const char *script, struct pack *words, struct error *error)
{
    static const char mark[] = "#VAGUS";
    const size_t mark_length = strlen(mark);

    for (int number = 1; *(script += strspn(script, " \t")) == '#' || *script == '\n'; number++) {
        size_t length = strcspn(script, "\n");
        bool is_directive =
            strncasecmp(script, mark, mark_length) == 0 && isblank((uint8_t)script[mark_length]);

        if (is_directive && length > LONGEST_DIRECTIVE)
            return error_set(error, E2BIG, "line %d: the options are over the limit of %d bytes",
                             number, LONGEST_DIRECTIVE);
        if (is_directive && !split_directive(script + mark_length, length - mark_length, words))
            return error_set(error, EINVAL, "line %d: put quotes around what a shell would act on",
                             number);
        script += length + (script[length] == '\n');
    }
    return words->failed ? error_no_memory(error) : 0;
}
