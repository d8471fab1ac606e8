#include "worker/invocation.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "control/state_folder.h"
#include "control/template/template.h"
#include "worker/wrapping.h"

/* `entry` is NAME=VALUE, or NAME= alone. Returns the list's entry for that name. */
static const char *find_variable(struct string_list list, const char *entry)
{
    size_t length = strcspn(entry, "=") + 1;

    STRING_LIST_EACH (candidate, list)
        if (strncmp(candidate, entry, length) == 0)
            return candidate;
    return NULL;
}

static bool belongs_to_a_host(const char *entry)
{
    static const char *const starts[] = {
        "HOSTNAME=",           "TMPDIR=", "DISPLAY=", "SSH_", "XDG_RUNTIME_DIR=", "NOTIFY_SOCKET=",
        (ULIMITS_VARIABLE "=")};

    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (starts_with(entry, starts[i]))
            return true;
    return false;
}

static void add_variable(struct pack *variables, const char *name, const char *value)
{
    pack_text(variables, name);
    string_list_add(variables, value);
}

static void add_number(struct pack *variables, const char *name, uint64_t value)
{
    char text[24];

    snprintf(text, sizeof text, "%" PRIu64, value);
    add_variable(variables, name, text);
}

static void add_own_variables(struct pack *variables, const struct job *job, const Pb__Start *start)
{
    const struct worker *worker = job->worker;
    char ticket[64];

    add_variable(variables, "VAGUS_NODE=", worker->settings->key.node);
    add_number(variables, "VAGUS_JOB=", job->id);
    add_number(variables, "VAGUS_TASK=", start->number);
    add_number(variables, "VAGUS_ATTEMPT=", start->ordinal > 0 ? start->ordinal : 1);
    add_variable(variables, "VAGUS_ADDRESS=", worker->address);
    add_variable(variables, "VAGUS_HEAD=", worker->head_address);
    add_variable(variables, "VAGUS_PREFIX=", worker->prefix);
    add_variable(variables, "VAGUS_DIR=", worker->scratch);
    pack_text(variables, "VAGUS_SOCKET=");
    add_variable(variables, worker->scratch, "/" STATE_CONTROL_SOCKET);
    snprintf(ticket, sizeof ticket, "%016" PRIx64 "-%016" PRIx64, worker->instance, start->attempt);
    add_variable(variables, "VAGUS_TICKET=", ticket);
    add_variable(variables, "PWD=", job->folder);
    if (job->spec->cpus > 0 && !find_variable(job->environment, "OMP_NUM_THREADS="))
        add_number(variables, "OMP_NUM_THREADS=", job_spec_step_cpus(job->spec));
}

static char **build_environment(struct pack *variables, const struct job *job,
                                const Pb__Start *start)
{
    struct string_list given = message_strings(start->variables);

    /* The head's mask is for workers of the first release, which know no better. */
    STRING_LIST_EACH (entry, given)
        if (!starts_with(entry, "CUDA_VISIBLE_DEVICES="))
            string_list_add(variables, entry);
    gpus_add_masks(&job->worker->settings->gpus, given, job->environment, variables);
    add_own_variables(variables, job, start);
    if (variables->failed)
        return NULL;

    struct string_list own = string_list_of(variables);
    size_t count = string_list_count(own);
    char **environment = string_list_array(own, string_list_count(job->environment));
    bool initials[256] = {0}; /* spares a search for most of the user's variables */

    STRING_LIST_EACH (entry, own)
        initials[(unsigned char)entry[0]] = true;
    if (environment)
        STRING_LIST_EACH (entry, job->environment)
            if (!belongs_to_a_host(entry) &&
                !(initials[(unsigned char)entry[0]] && find_variable(own, entry)))
                environment[count++] = (char *)entry;
    return environment;
}

/* As the kernel reads a #! line: the interpreter, and at most one argument. Doing it here lets a
 * script run from a folder that is mounted noexec. */
static void add_interpreter(struct pack *words, const char *line)
{
    const char *end = line + strcspn(line, "\r\n");

    while (end > line && strchr(" \t", end[-1]))
        end--;
    for (int word = 0; word < 2 && (line += strspn(line, " \t")) < end; word++) {
        size_t length = word == 0 ? strcspn(line, " \t\r\n") : (size_t)(end - line);

        pack_raw(words, line, length);
        pack_u8(words, '\0');
        line += length;
    }
}

static void add_script_words(struct pack *words, const struct job *job, const Pb__Start *start)
{
    if (starts_with(job->spec->script, "#!"))
        add_interpreter(words, job->spec->script + 2);
    if (words->size == 0)
        string_list_add(words, job->shell);
    string_list_add(words, job->script_path);
    pack_raw(words, start->arguments.data, start->arguments.len);
}

static int add_command_words(struct invocation *invocation, const struct job *job,
                             const Pb__Start *start, struct error *error)
{
    struct pack expanded = {0};
    const char *code = start->command;

    if (!code[0]) {
        if (template_expand(job->spec, message_strings(start->arguments), start->number, &expanded,
                            error) < 0) {
            pack_release(&expanded);
            return -1;
        }
        code = (const char *)expanded.data;
    }
    string_list_add(&invocation->shell_words, job->shell);
    string_list_add(&invocation->shell_words, "-c");
    string_list_add(&invocation->shell_words, code);
    if (template_split(code, job->environment, &invocation->direct_words) &&
        !invocation->direct_words.failed)
        invocation->direct = string_list_array(string_list_of(&invocation->direct_words), 0);
    pack_release(&expanded);
    return 0;
}

/* Then the wrapper tries the program, and after that the shell. */
static int wrap(struct invocation *invocation, const struct job *job, const Pb__Start *start,
                struct error *error)
{
    struct pack words = {0};
    struct string_list direct =
        invocation->direct ? string_list_of(&invocation->direct_words) : (struct string_list){0};
    int status = wrapping_add_words(&words, job, start, error);

    if (status < 0 || words.size == 0) {
        pack_release(&words);
        return status;
    }
    pack_format(&words, "--direct=%zu", string_list_count(direct));
    string_list_add(&words, "--");
    pack_raw(&words, direct.bytes, direct.size);
    pack_raw(&words, invocation->shell_words.data, invocation->shell_words.size);
    words.failed |= invocation->shell_words.failed;
    pack_release(&invocation->shell_words);
    invocation->shell_words = words;
    free(invocation->direct);
    invocation->direct = NULL;
    invocation->is_wrapped = true;
    return 0;
}

int invocation_build(struct invocation *invocation, const struct job *job, const Pb__Start *start,
                     struct error *error)
{
    const char *path = string_list_value(message_strings(start->variables), "PATH");

    if (job->spec->script[0] && !start->command[0])
        add_script_words(&invocation->shell_words, job, start);
    else if (add_command_words(invocation, job, start, error) < 0)
        return -1;
    if (wrap(invocation, job, start, error) < 0)
        return -1;
    if (!invocation->shell_words.failed)
        invocation->shell = string_list_array(string_list_of(&invocation->shell_words), 0);
    invocation->environment = build_environment(&invocation->variables, job, start);
    invocation->search_path = path ? path : string_list_value(job->environment, "PATH");
    return invocation->shell && invocation->environment ? 0 : error_no_memory(error);
}

void invocation_release(struct invocation *invocation)
{
    free(invocation->direct);
    free(invocation->shell);
    free(invocation->environment);
    pack_release(&invocation->direct_words);
    pack_release(&invocation->shell_words);
    pack_release(&invocation->variables);
    *invocation = (struct invocation){0};
}
