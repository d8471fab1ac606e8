/* Which shell runs a task, and when none has to. */
#include "control/template/template.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

/* Keywords and builtins of sh, dash, bash and ksh. */
static const char shell_words[] =
    " . : alias autoload bg bind break builtin caller case cd chdir command compgen complete"
    " compopt continue coproc declare dirs disown do done echo elif else enable esac eval exec exit"
    " export false fc fg fi for function getopts hash help history if in jobs kill let local logout"
    " mapfile popd print printf pushd pwd read readarray readonly return select set shift shopt"
    " source suspend test then time times trap true type typeset ulimit umask unalias unset until"
    " wait whence while ";

static bool is_listed(const char *list, const char *word)
{
    size_t length = strlen(word);

    for (const char *found = list; length > 0 && (found = strstr(found + 1, word));)
        if (found[-1] == ' ' && found[length] == ' ')
            return true;
    return false;
}

const char *template_shell(struct string_list environment)
{
    const char *chosen = string_list_value(environment, "VAGUS_SHELL");
    if (chosen && chosen[0])
        return chosen;

    const char *login = string_list_value(environment, "SHELL");
    return login && is_listed(" bash zsh ksh dash ", basename(login)) ? login : "/bin/sh";
}

/* Whether the shell may know `program` as a function. zsh always reads a start-up file. */
static bool may_be_function(const char *program, struct string_list environment)
{
    static const char exported[] = "BASH_FUNC_";
    const size_t start = sizeof exported - 1;
    size_t length = strlen(program);

    if (!is_listed(" sh dash bash ksh ", basename(template_shell(environment))))
        return true;
    STRING_LIST_EACH (entry, environment) {
        if (entry[0] != 'B')
            continue;
        if (starts_with(entry, "BASH_ENV=") ||
            (strncmp(entry, exported, start) == 0 && strncmp(entry + start, program, length) == 0 &&
             !isalnum((unsigned char)entry[start + length])))
            return true;
    }
    return false;
}

/* Returns what follows the word, or NULL if the shell would do more than remove its quotes. */
static const char *read_word(const char *code, bool first, struct pack *words)
{
    while (*code && *code != ' ' && *code != '\t') {
        unsigned char byte = (unsigned char)*code;

        if (byte == '\'' || byte == '"') {
            size_t length = strcspn(code + 1, byte == '"' ? "\"$`\\" : "'");

            if (code[1 + length] != *code)
                return NULL;
            pack_raw(words, code + 1, length);
            code += length + 2;
        } else if (byte == '\\' && code[1] && code[1] != '\n') {
            pack_u8(words, (uint8_t)code[1]);
            code += 2;
        } else if (isalnum(byte) || byte >= 0x80 || strchr(first ? "-_.+/" : "-_.+/,:@%=", byte)) {
            pack_u8(words, byte);
            code++;
        } else {
            return NULL;
        }
    }
    pack_u8(words, '\0');
    return code;
}

bool template_split(const char *code, struct string_list environment, struct pack *words)
{
    pack_reset(words);
    while (*(code += strspn(code, " \t"))) {
        code = read_word(code, words->size == 0, words);
        if (!code)
            return false;
    }
    if (words->failed || words->size == 0)
        return false;

    const char *program = (const char *)words->data;
    return program[0] && !is_listed(shell_words, program) && !may_be_function(program, environment);
}
