#include "archive/names.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

/* An encoded name is cut into nested folders of about this length, each ending in '%'. */
enum { PIECE_SIZE = 240 };

struct path {
    char *text;
    size_t length; /* PATH_MAX or more once it has overflowed */
};

static void add_byte(struct path *path, char byte)
{
    if (path->length < PATH_MAX)
        path->text[path->length] = byte;
    path->length++;
}

static void add_text(struct path *path, const char *text)
{
    while (*text)
        add_byte(path, *text++);
}

static bool is_unfit(char byte)
{
    return byte == '/' || (unsigned char)byte < ' ';
}

static bool needs_escape(const char *name, bool is_folder)
{
    size_t length = strlen(name);

    for (size_t i = 0; i < length; i++)
        if (is_unfit(name[i]))
            return true;
    if (starts_with(name, NAMES_OWN_PREFIX))
        return true;
    if (!is_folder)
        return length + strlen(NAMES_FILE_SUFFIX) > NAME_MAX;
    return length == 0 || length > NAME_MAX || strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ||
           strcmp(name, NAMES_SUMMARY_FOLDER) == 0 || strcmp(name, NAMES_ESCAPED_FOLDER) == 0;
}

static void add_escaped(struct path *path, const char *name)
{
    add_text(path, NAMES_ESCAPED_FOLDER "/");
    if (!*name)
        add_text(path, "%00");
    for (size_t piece = path->length; *name; name++) {
        char code[sizeof "%FF"];

        if (path->length - piece >= PIECE_SIZE) {
            add_text(path, "%/");
            piece = path->length;
        }
        if (is_unfit(*name) || *name == '%' || (path->length == piece && strchr("._", *name))) {
            snprintf(code, sizeof code, "%%%02X", (unsigned char)*name);
            add_text(path, code);
        } else {
            add_byte(path, *name);
        }
    }
}

static void add_name(struct path *path, const char *name, bool is_folder)
{
    if (needs_escape(name, is_folder))
        add_escaped(path, name);
    else
        add_text(path, name);
    add_text(path, is_folder ? "/" : NAMES_FILE_SUFFIX);
}

int names_path(const struct series_name *name, bool lower_case_host, char path[PATH_MAX])
{
    struct path built = {.text = path};
    char lowered[PATH_MAX];
    const char *host = name->host;

    if (host && lower_case_host && strlen(host) < sizeof lowered) {
        for (size_t i = 0; (lowered[i] = (char)tolower((unsigned char)host[i])); i++)
            continue;
        host = lowered;
    }
    if (name->cluster)
        add_name(&built, name->cluster, true);
    if (host)
        add_name(&built, host, true);
    else
        add_text(&built, NAMES_SUMMARY_FOLDER "/");
    if (name->metric)
        add_name(&built, name->metric, false);
    add_byte(&built, '\0');
    if (built.length > PATH_MAX) {
        errno = ENAMETOOLONG;
        return -1;
    }
    return 0;
}
