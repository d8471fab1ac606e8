#include "config/text.h"

#include <confuse.h>
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/file.h"
#include "base/parse.h"

#define BLANKS " \t\r\n"
#define WORD_ENDS BLANKS "#\"'={}()+,"

/* From `first_line` on, the text is that of `path` from `line` on. The newest is first. */
struct origin {
    int first_line;
    int line;
    struct origin *next;
    char path[];
};

struct scan {
    struct config_text *text;
    const char *path;
    const char *next;
    int line;
    int nesting;
    int open_braces;
    int opened_at;
};

static int add_file(struct config_text *text, const char *path, int nesting, struct error *error);

static int fail(const struct scan *scan, const char *message, struct error *error)
{
    return error_set(error, EINVAL, "%s:%d: %s", scan->path, scan->line, message);
}

static int resume(const struct scan *scan, struct error *error)
{
    struct config_text *text = scan->text;
    size_t size = strlen(scan->path) + 1;
    struct origin *origin = malloc(sizeof *origin + size);

    if (!origin)
        return error_no_memory(error);
    pack_u8(&text->bytes, '\n');
    text->lines++;
    *origin = (struct origin){.first_line = text->lines + 1, .line = scan->line};
    memcpy(origin->path, scan->path, size);
    LL_PREPEND(text->origins, origin);
    return 0;
}

/* Text that is skipped is replaced by a space and its line breaks, so that line numbers stay
 * right. */
static void advance(struct scan *scan, const char *end, bool keep)
{
    for (; scan->next < end; scan->next++) {
        bool line_break = scan->next[0] == '\n' || (scan->next[0] == '\r' && scan->next[1] != '\n');

        scan->line += line_break;
        scan->text->lines += line_break;
        if (keep || line_break)
            pack_u8(&scan->text->bytes, line_break ? '\n' : *scan->next);
    }
    if (!keep)
        pack_u8(&scan->text->bytes, ' ');
}

static bool starts_in_any_case(const char *text, const char *start)
{
    return strncasecmp(text, start, strlen(start)) == 0;
}

/* Each of these returns what follows the thing, or NULL if that never ends. */

static const char *after_quoted(const char *opening)
{
    for (const char *next = opening + 1; *next; next++) {
        if (*next == *opening)
            return next + 1;
        if (next[0] == '\\' && next[1])
            next++;
    }
    return NULL;
}

static const char *after_mark(const char *text, const char *mark)
{
    const char *found = strstr(text, mark);

    return found ? found + strlen(mark) : NULL;
}

static const char *after_word(const char *word)
{
    const char *next = word + 1;

    while (*next && !strchr(WORD_ENDS, *next) && !starts_in_any_case(next, "/*"))
        next++;
    return next;
}

static void ignore_error(cfg_t *section UNUSED, const char *format UNUSED, va_list arguments UNUSED)
{
}

/* libconfuse undoes the quoting, so that it is the same as in any other value. */
static int read_pattern(const struct scan *scan, const char *argument, size_t length,
                        char pattern[PATH_MAX])
{
    cfg_opt_t options[] = {CFG_STR("path", "", CFGF_NONE), CFG_END()};
    const char *quote = strchr("\"'$", argument[0]) ? "" : "'";
    cfg_t *parser = cfg_init(options, CFGF_NONE);
    int result = -1;

    if (!parser)
        return -1;
    cfg_set_error_function(parser, ignore_error);
    if (file_path(pattern, NULL, "path = %s%.*s%s", quote, (int)length, argument, quote) == 0 &&
        cfg_parse_buf(parser, pattern) == CFG_SUCCESS) {
        const char *path = cfg_getstr(parser, "path");
        const char *slash = strrchr(scan->path, '/');
        int folder_length = slash && !strchr("/~", path[0]) ? (int)(slash - scan->path) + 1 : 0;

        result = file_path(pattern, NULL, "%.*s%s", folder_length, scan->path, path);
    }
    cfg_free(parser);
    return result;
}

// NOLINTBEGIN(misc-no-recursion): bounded by CONFIG_MOST_NESTING
static int include(struct scan *scan, const char *parenthesis, struct error *error)
{
    const char *argument = parenthesis + 1 + strspn(parenthesis + 1, BLANKS);
    bool quoted = *argument == '"' || *argument == '\'';
    const char *end = quoted ? after_quoted(argument) : argument + strcspn(argument, BLANKS ")");
    const char *closing = end ? end + strspn(end, BLANKS) : "";
    char pattern[PATH_MAX];
    glob_t matches = {0};
    int result = 0;

    if (*closing != ')' || read_pattern(scan, argument, end - argument, pattern) < 0)
        return fail(scan, "include takes one path, as in include ('conf.d/*.conf')", error);
    if (scan->nesting == CONFIG_MOST_NESTING)
        return error_set(error, EINVAL,
                         "%s:%d: includes are nested over %d deep; does a file include itself?",
                         scan->path, scan->line, CONFIG_MOST_NESTING);

    if (glob(pattern, GLOB_NOMAGIC | GLOB_TILDE, NULL, &matches) == GLOB_NOSPACE)
        result = error_no_memory(error);
    for (size_t i = 0; i < matches.gl_pathc && result == 0; i++)
        result = add_file(scan->text, matches.gl_pathv[i], scan->nesting + 1, error);
    globfree(&matches);
    if (result < 0)
        return error_prefix(error, "%s:%d: ", scan->path, scan->line);
    result = resume(scan, error);
    advance(scan, closing + 1, false);
    return result;
}

static int scan_token(struct scan *scan, struct error *error)
{
    const char *start = scan->next;
    const char *end = start + 1;
    bool keep = true;

    if (*start == '#' || starts_in_any_case(start, "//")) {
        end = start + strcspn(start, "\r\n");
        keep = false;
    } else if (starts_in_any_case(start, "/*")) {
        if (!(end = after_mark(start + 2, "*/")))
            return fail(scan, "this comment has no end; add */", error);
        keep = false;
    } else if (*start == '"' || *start == '\'') {
        if (!(end = after_quoted(start)))
            return fail(scan, "this text has no closing quote", error);
    } else if (starts_in_any_case(start, "${")) {
        if (!(end = after_mark(start, "}")))
            return fail(scan, "this ${ has no closing }", error);
    } else if (*start == '{') {
        if (scan->open_braces++ == 0)
            scan->opened_at = scan->line;
    } else if (*start == '}') {
        if (scan->open_braces-- == 0)
            return fail(scan, "this } closes nothing", error);
    } else if (!strchr(WORD_ENDS, *start)) {
        end = after_word(start);

        const char *following = end + strspn(end, BLANKS);
        if (*following == '(' && end - start == sizeof "include" - 1 &&
            starts_in_any_case(start, "include"))
            return include(scan, following, error);
    }
    advance(scan, end, keep);
    return 0;
}

static int add(struct config_text *text, const char *path, const char *content, int nesting,
               struct error *error)
{
    struct scan scan = {.text = text, .path = path, .next = content, .line = 1, .nesting = nesting};

    text->bytes_read += strlen(content);
    if (++text->files > CONFIG_MOST_FILES || text->bytes_read > CONFIG_MOST_BYTES)
        return error_set(error, EFBIG, "with %s the configuration is over %d files or %d bytes",
                         path, CONFIG_MOST_FILES, CONFIG_MOST_BYTES);
    scan.next += parse_mark_size(content);

    int result = resume(&scan, error);
    while (result == 0 && *scan.next)
        result = scan_token(&scan, error);
    if (result == 0 && scan.open_braces > 0) {
        scan.line = scan.opened_at;
        return fail(&scan, "this section has no closing }", error);
    }

    pack_u8(&text->bytes, '\0');
    if (text->bytes.failed)
        return error_no_memory(error);
    text->bytes.size--;
    return result;
}

static int add_file(struct config_text *text, const char *path, int nesting, struct error *error)
{
    struct pack content = {0};
    int result = file_read(path, CONFIG_MOST_BYTES, &content, error);

    if (result == 0 && strlen((char *)content.data) < content.size)
        result = error_set(error, EINVAL, "%s is not plain text; save it as UTF-8", path);
    if (result == 0)
        result = add(text, path, (char *)content.data, nesting, error);
    pack_release(&content);
    return result;
}
// NOLINTEND(misc-no-recursion)

int config_text_add_file(struct config_text *text, const char *path, struct error *error)
{
    return add_file(text, path, 0, error);
}

int config_text_add(struct config_text *text, const char *name, const char *content,
                    struct error *error)
{
    return add(text, name, content, 0, error);
}

int config_text_blame(const struct config_text *text, int line, struct error *error)
{
    const struct origin *origin = text->origins;

    while (origin->next && origin->first_line > line)
        origin = origin->next;
    return error_prefix(error, "%s:%d: ", origin->path, origin->line + line - origin->first_line);
}

void config_text_release(struct config_text *text)
{
    for (struct origin *origin = text->origins, *next; origin; origin = next) {
        next = origin->next;
        free(origin);
    }
    pack_release(&text->bytes);
    *text = (struct config_text){0};
}
