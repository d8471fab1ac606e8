#include "control/job/files.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "control/template/template.h"

enum { WIDEST_NUMBER = 10 };

static bool is_set(const char *text)
{
    return text && text[0];
}

bool files_travel(const Pb__JobSpec *spec)
{
    return spec->n_staged > 0 || (spec->io && spec->io->n_inputs + spec->io->n_returns > 0);
}

bool files_need_courier(const Pb__JobSpec *spec)
{
    const Pb__TaskIo *io = spec->io;

    return io && files_travel(spec) &&
           (io->n_inputs + io->n_returns > 0 || is_set(io->output) || is_set(io->errors));
}

bool files_need_wrapper(const Pb__JobSpec *spec)
{
    enum { MOST_STAGED_WITHOUT = 256 };

    for (size_t i = 0; i < spec->n_staged; i++)
        if (i == MOST_STAGED_WITHOUT || S_ISDIR(spec->staged[i]->mode))
            return true;
    return files_need_courier(spec) ||
           (spec->io && (is_set(spec->io->output) || is_set(spec->io->errors)));
}

bool files_tidy_path(const char *path, char tidy[PATH_MAX])
{
    size_t size = 0;

    if (path[0] == '/' || strlen(path) >= PATH_MAX)
        return false;
    for (size_t length; *(path += strspn(path, "/")); path += length) {
        length = strcspn(path, "/");
        if (length == 2 && strncmp(path, "..", 2) == 0)
            return false;
        if (length == 1 && path[0] == '.')
            continue;
        if (size > 0)
            tidy[size++] = '/';
        memcpy(tidy + size, path, length);
        size += length;
    }
    tidy[size] = '\0';
    return true;
}

static int list(const char *const *patterns, size_t count, enum template_paths form,
                const struct task_facts *task, struct pack *paths, struct error *error)
{
    struct pack expanded = {0};
    char tidy[PATH_MAX];
    int status = 0;

    for (size_t i = 0; i < count; i++)
        template_expand_paths(patterns[i], task->arguments, task->number, form, &expanded);
    STRING_LIST_EACH (path, string_list_of(&expanded)) {
        if (!files_tidy_path(path, tidy))
            status = error_set(
                error, EINVAL,
                "cannot copy %.200s: give it by a relative path below the job's folder", path);
        else if (path[0])
            string_list_add(paths, tidy[0] ? tidy : form == PATHS_GLOBS ? "*" : ".");
    }
    if (expanded.failed || paths->failed)
        status = error_no_memory(error);
    pack_release(&expanded);
    return status;
}

int files_list_inputs(const Pb__JobSpec *spec, const struct task_facts *task, struct pack *paths,
                      struct error *error)
{
    return list(spec->io->inputs, spec->io->n_inputs, PATHS_EACH, task, paths, error);
}

int files_list_returns(const Pb__JobSpec *spec, const struct task_facts *task,
                       struct pack *patterns, struct error *error)
{
    return list(spec->io->returns, spec->io->n_returns, PATHS_GLOBS, task, patterns, error);
}

void files_expand_codes(const char *pattern, const struct percent_codes *codes, struct pack *text)
{
    for (const char *next = pattern; *next; next++) {
        size_t digits = strspn(next + 1, "0123456789");
        unsigned char letter = (unsigned char)next[1 + digits];
        const char *value = *next == '%' && letter <= 'z' ? codes->of[letter] : NULL;

        if (!value) {
            pack_u8(text, (uint8_t)*next);
            next += next[0] == '%' && next[1] == '%';
            continue;
        }

        bool is_number = !value[strspn(value, "0123456789")];
        size_t width = digits > 0 && is_number ? strtoul(next + 1, NULL, 10) : 0;
        for (size_t size = strlen(value); size < width && size < WIDEST_NUMBER; size++)
            pack_u8(text, '0');
        pack_text(text, value);
        next += 1 + digits;
    }
    pack_u8(text, '\0');
}

static const char *below(const char *folder, const char *path)
{
    size_t length = strlen(folder);

    return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length + 1 : path;
}

int files_stream_path(const Pb__JobSpec *spec, const char *pattern, const struct task_facts *task,
                      char path[PATH_MAX], struct error *error)
{
    char job[24], number[16];
    struct percent_codes codes = {
        .of = {['j'] = job, ['A'] = job, ['a'] = number, ['N'] = task->node}};
    struct pack coded = {0}, whole = {0};
    int status = 0;

    snprintf(job, sizeof job, "%" PRIu64, task->job);
    snprintf(number, sizeof number, "%u", task->number);
    files_expand_codes(pattern, &codes, &coded);
    if (!coded.failed)
        template_expand_paths((const char *)coded.data, task->arguments, task->number, PATHS_ONE,
                              &whole);
    if (coded.failed || whole.failed)
        status = error_no_memory(error);
    else if (!files_tidy_path(below(spec->folder, (const char *)whole.data), path))
        status = file_path(path, error, "%s", (const char *)whole.data);
    pack_release(&coded);
    pack_release(&whole);
    return status;
}
