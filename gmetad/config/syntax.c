#include "config/syntax.h"

#include <errno.h>
#include <glob.h>
#include <stdbool.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/file.h"
#include "base/parse.h"
#include "base/text.h"

#define BLANKS " \t\r"

enum { LARGEST_FILE = 16 << 20, DEEPEST_INCLUDE = 8, MOST_FILES = 10000 };

typedef ARRAY(char *) word_array;

struct reader {
    statement_visitor *visit;
    void *context;
    unsigned depth;
    unsigned files;
    bool placed; /* the failure's message has its file and line */
};

/* Words are unquoted in place: `put` never passes `next`. */
struct scanner {
    char *next;
    char *put;
    unsigned line;
};

static bool is_line_end(char byte)
{
    return byte == '\n' || byte == '\0';
}

/* Blanks after the backslash cannot be seen, so they do not count. */
static bool skip_continuation(struct scanner *scanner)
{
    if (*scanner->next != '\\')
        return false;

    char *end = scanner->next + 1 + strspn(scanner->next + 1, BLANKS);
    if (!is_line_end(*end))
        return false;
    scanner->next = *end ? end + 1 : end;
    scanner->line++;
    return true;
}

/* Returns whether a word follows on this line. */
static bool skip_to_word(struct scanner *scanner)
{
    do
        scanner->next += strspn(scanner->next, BLANKS);
    while (skip_continuation(scanner));
    if (*scanner->next == '#')
        scanner->next = strchrnul(scanner->next, '\n');
    return !is_line_end(*scanner->next);
}

/* Word processors and web pages turn quotes and spaces into look-alikes, which would silently
 * change a name. */
static int check_typography(const char *text, struct error *error)
{
    static const char *const quotes[] = {"\u2018", "\u2019", "\u201c", "\u201d", "\u201e"};

    for (size_t i = 0; i < sizeof quotes / sizeof *quotes; i++)
        if (starts_with(text, quotes[i]))
            return error_set(error, EINVAL, "%s is a typographic quote; use \" or '", quotes[i]);
    if (starts_with(text, "\u00a0"))
        return error_set(error, EINVAL, "this line has a no-break space; use a plain one");
    return 0;
}

/* Does not terminate the word yet, since the NUL could overwrite the end of the line. */
static int scan_word(struct scanner *scanner, struct error *error)
{
    char quote = strchr("\"'", *scanner->next) ? *scanner->next++ : '\0';

    for (;;) {
        if (skip_continuation(scanner))
            continue;

        char byte = *scanner->next;
        if (quote && is_line_end(byte))
            return error_set(error, EINVAL, "a closing %c is missing", quote);
        if (quote ? byte == quote : is_line_end(byte) || strchr(BLANKS, byte))
            break;
        if (!quote && check_typography(scanner->next, error) < 0)
            return -1;
        if (byte == '\\')
            scanner->next++;
        *scanner->put++ = *scanner->next++;
    }
    scanner->next += quote != '\0';
    return 0;
}

/* Fills `words`, and moves to the next line. */
static int scan_line(struct scanner *scanner, word_array *words, struct error *error)
{
    words->count = 0;
    scanner->put = scanner->next;
    for (bool more = skip_to_word(scanner); more;) {
        char *word = scanner->put;

        if (scan_word(scanner, error) < 0)
            return -1;
        if (array_push(words, word) < 0)
            return error_no_memory(error);
        if (!(more = skip_to_word(scanner)))
            break;
        *scanner->put++ = '\0';
    }
    scanner->next += *scanner->next == '\n';
    scanner->line++;
    *scanner->put = '\0';
    return 0;
}

/* A carriage return alone ends a line too. */
static void unify_line_ends(char *text)
{
    for (; (text = strchr(text, '\r')); text++)
        if (text[1] != '\n')
            *text = '\n';
}

static int read_file(struct reader *reader, const char *path, struct error *error);

/* A folder that cannot be read would otherwise pass for an empty one. */
static int is_fatal(const char *folder UNUSED, int code)
{
    return code != ENOENT;
}

// NOLINTNEXTLINE(misc-no-recursion): DEEPEST_INCLUDE bounds it
static int include(struct reader *reader, const struct statement *statement, struct error *error)
{
    char pattern[PATH_MAX];
    glob_t found;

    if (statement->count != 2)
        return error_set(error, EINVAL, "Include takes one file or pattern");
    if (reader->depth == DEEPEST_INCLUDE || reader->files >= MOST_FILES)
        return error_set(error, ELOOP, "too many Includes; does a file include itself?");

    /* Wildcards in the including file's folder must not be expanded. */
    const char *slash = *statement->words[1] == '/' ? NULL : strrchr(statement->file, '/');
    char folder[2 * PATH_MAX], *put = folder;
    for (const char *at = statement->file; slash && at <= slash; *put++ = *at++)
        if (strchr("*?[\\", *at))
            *put++ = '\\';
    if (file_path(pattern, error, "%.*s%s", (int)(put - folder), folder, statement->words[1]) < 0)
        return -1;

    int result = glob(pattern, GLOB_NOMAGIC, is_fatal, &found);
    if (result == GLOB_ABORTED)
        return error_system(error, "cannot read the folder of %s", statement->words[1]);
    if (result != 0)
        return result == GLOB_NOMATCH ? 0 : error_no_memory(error);
    reader->depth++;
    for (size_t i = 0; i < found.gl_pathc && result == 0; i++)
        result = read_file(reader, found.gl_pathv[i], error);
    reader->depth--;
    globfree(&found);
    return result;
}

// NOLINTNEXTLINE(misc-no-recursion)
static int read_file(struct reader *reader, const char *path, struct error *error)
{
    struct pack content = {0};
    word_array words = {0};
    int result = file_read(path, LARGEST_FILE, &content, error);
    struct scanner scanner = {.next = (char *)content.data, .line = 1};

    reader->files++;
    if (result == 0 && strlen(scanner.next) < content.size)
        result = error_set(error, EINVAL, "%s is not plain text; save it as UTF-8", path);
    if (result == 0) {
        scanner.next += parse_mark_size(scanner.next);
        unify_line_ends(scanner.next);
    }

    while (result == 0 && *scanner.next) {
        struct statement statement = {.file = path, .line = scanner.line};

        result = scan_line(&scanner, &words, error);
        statement.words = words.items;
        statement.count = words.count;
        if (result == 0 && statement.count > 0)
            result = strcasecmp(statement.words[0], "Include") == 0
                         ? include(reader, &statement, error)
                         : reader->visit(reader->context, &statement, error);
        if (result < 0 && !reader->placed)
            error_prefix(error, "%s:%u: ", path, statement.line);
        reader->placed = result < 0;
    }
    pack_release(&content);
    array_release(&words);
    return result;
}

int syntax_read(const char *path, statement_visitor *visit, void *context, struct error *error)
{
    return read_file(&(struct reader){.visit = visit, .context = context}, path, error);
}
