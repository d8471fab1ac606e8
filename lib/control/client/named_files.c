#include "control/client/named_files.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"

static const char BLANKS[] = " \t\n", WORD_ENDS[] = " \t\n;&|<>()";

static uint64_t file_size(const char *folder, const char *name)
{
    char path[PATH_MAX];
    struct stat status;

    if (file_path(path, NULL, "%s/%s", name[0] == '/' ? "" : folder, name + (name[0] == '/')) < 0)
        return 0;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
}

/* The word may also be an option that has the file as its value: --input=FILE. */
static uint64_t size_of_word(const char *folder, const char *word)
{
    const char *equals = strchr(word, '=');
    uint64_t size = file_size(folder, word);

    return size == 0 && equals ? file_size(folder, equals + 1) : size;
}

/* Copies one word of shell code without its quotes, and returns what follows it. */
static const char *take_word(const char *code, char word[PATH_MAX])
{
    size_t length = 0;

    for (char quote = '\0'; *code && (quote || !strchr(WORD_ENDS, *code)); code++) {
        if (quote ? *code == quote : *code == '\'' || *code == '"') {
            quote = (char)(quote ? '\0' : *code);
            continue;
        }
        code += *code == '\\' && quote != '\'' && code[1];
        if (length < PATH_MAX - 1)
            word[length++] = *code;
    }
    word[length] = '\0';
    return code;
}

static uint64_t size_of_code(const char *folder, const char *code)
{
    uint64_t total = 0;
    char word[PATH_MAX];

    for (bool is_input = false; *(code += strspn(code, BLANKS));) {
        if (strchr(WORD_ENDS, *code)) {
            is_input = *code++ == '<';
            continue;
        }
        code = take_word(code, word);
        total += is_input ? size_of_word(folder, word) : 0;
        is_input = true;
    }
    return total;
}

uint64_t named_files_size(const Pb__JobSpec *spec, struct string_list arguments)
{
    uint64_t total = spec->flags & JOB_LITERAL ? size_of_code(spec->folder, spec->command) : 0;

    STRING_LIST_EACH (argument, arguments)
        total += (spec->command[0] ? size_of_word : size_of_code)(spec->folder, argument);
    return total;
}
