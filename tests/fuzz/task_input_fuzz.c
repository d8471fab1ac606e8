/* What users give to `vagus run` and `submit`. The first line is a command, and the value of
 * options. The rest is a file, read as each kind of list, as a job log and as a script. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/file.h"
#include "control/request/halt.h"
#include "control/template/template.h"
#include "follow/joblog.h"
#include "fuzz/fuzz.h"
#include "input/input.h"
#include "request/script.h"

enum { MOST_TASKS = 16 };

struct choice {
    int option;
    const char *value;
};

/* Words that are quoted for a shell must split into the same words again. */
static void check_quoting(struct string_list arguments)
{
    struct pack code = {0}, words = {0};

    if (template_expand(&(Pb__JobSpec){.command = "p"}, arguments, 1, &code, NULL) == 0 &&
        (!template_split((const char *)code.data, (struct string_list){0}, &words) ||
         words.size != sizeof "p" + arguments.size ||
         (arguments.size > 0 &&
          memcmp(words.data + sizeof "p", arguments.bytes, arguments.size) != 0)))
        abort();
    pack_release(&code);
    pack_release(&words);
}

static void expand_tasks(const char *command, struct choice first, struct choice second)
{
    struct input input = INPUT_DEFAULTS;
    struct input_task task;
    struct pack code = {0};
    struct error error;

    if (input_read_option(&input, first.option, first.value, &error) >= 0 &&
        input_read_option(&input, second.option, second.value, &error) >= 0 &&
        input_open(&input, &command, &error) == 0) {
        for (int i = 0; i < MOST_TASKS && input_next(&input, &task, &error) == INPUT_READY; i++) {
            template_expand(&(Pb__JobSpec){.command = command}, task.arguments, task.number, &code,
                            &error);
            check_quoting(task.arguments);
        }
    }
    pack_release(&code);
    input_release(&input);
}

static void read_as_script(const char *path)
{
    struct job_request request = {0};
    struct pack words = {0};
    struct error error;

    if (script_load(&request, path, &error) == 0)
        script_read_directives(request.spec.script, &words, &error);
    pack_release(&words);
    request_release(&request);
}

static void read_all_ways(const char *command, const char *path)
{
    const struct choice ways[] = {
        {'r', NULL},         {'0', NULL},        {'d', ","},
        {'N', "3"},          {'C', "\\t|;+"},    {'a', path},
        {INPUT_CSV, NULL},   {INPUT_TRIM, "lr"}, {INPUT_SKIP_FIRST, NULL},
        {INPUT_HEADER, ":"},
    };
    Pb__JobSpec spec;
    struct error error;

    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        expand_tasks(command, (struct choice){'a', path}, ways[i]);
    expand_tasks(command, (struct choice){INPUT_ARRAY, command}, ways[0]);
    template_check(command, &error);
    template_arguments_used(command);
    halt_parse(command, &spec, &error);
    joblog_destroy(joblog_create(path, RESUME_FAILED, &error));
    read_as_script(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint8_t *end = memchr(data, '\n', size);
    size_t first = end ? (size_t)(end - data) : size, rest = end ? size - first - 1 : 0;
    char *command = strndup((const char *)data, first);
    int file = memfd_create("list", MFD_CLOEXEC);
    char path[PATH_MAX];

    if (!command || file_write_all(file, data + size - rest, rest) < 0 ||
        file_path(path, NULL, "/proc/self/fd/%d", file) < 0)
        abort();
    read_all_ways(command, path);
    file_close(file);
    free(command);
    return 0;
}
