/* The options for a task's files and streams. */
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/user_name.h"
#include "control/job/files.h"
#include "control/request/parts.h"
#include "control/template/template.h"

static int add_pattern(struct pack *list, const char *flag, const char *pattern,
                       struct error *error)
{
    char tidy[PATH_MAX];

    if (!pattern[0] || !files_tidy_path(pattern, tidy))
        return error_set(error, EINVAL, "%s: \"%.200s\" is no relative path below the job's folder",
                         flag, pattern);
    string_list_add(list, pattern);
    return 1;
}

static int set_stream(const char **pattern, const char *flag, const char *value,
                      struct error *error)
{
    *pattern = value;
    return value[0] ? 1 : error_set(error, EINVAL, "%s needs a file's name", flag);
}

int task_io_read_option(struct job_request *request, int option, const char *value,
                        struct error *error)
{
    request->io.cleanup |= option == REQUEST_CLEANUP || option == REQUEST_TRC;
    if (option == REQUEST_TRANSFER || option == REQUEST_TRC)
        string_list_add(&request->inputs, "{}");
    switch (option) {
    case REQUEST_TRANSFER_FILE:
        return add_pattern(&request->inputs, "--transferfile", value, error);
    case REQUEST_RETURN:
    case REQUEST_TRC:
        return add_pattern(&request->returns, option == REQUEST_TRC ? "--trc" : "--return", value,
                           error);
    case REQUEST_OUTPUT:
        return set_stream(&request->io.output, "--output", value, error);
    case REQUEST_ERROR:
        return set_stream(&request->io.errors, "--error", value, error);
    default:
        return option == REQUEST_TRANSFER || option == REQUEST_CLEANUP;
    }
}

static const char *keep(struct job_request *request, const struct pack *text)
{
    char *kept = text->failed || !text->data ? NULL : arena_alloc(&request->lists, text->size);

    return kept ? memcpy(kept, text->data, text->size) : NULL;
}

static int number_names(const char *pattern, struct string_list names, struct pack *numbered,
                        struct error *error)
{
    struct template_naming naming = {0};
    int status = template_number_names(pattern, names, &naming, error);

    if (status == 0)
        string_list_add(numbered, (const char *)naming.command.data);
    pack_release(&naming.command);
    return status;
}

static int number_all(struct pack *patterns, struct string_list names, struct error *error)
{
    struct pack numbered = {.failed = patterns->failed};
    int status = 0;

    STRING_LIST_EACH (pattern, string_list_of(patterns))
        if (status == 0)
            status = number_names(pattern, names, &numbered, error);
    pack_release(patterns);
    *patterns = numbered;
    return status;
}

/* Puts in what is known now: %x, %u, and the numbers of named columns. */
static int settle_stream(struct job_request *request, const char **pattern, struct error *error)
{
    struct pack coded = {0}, numbered = {0};
    char name[JOB_MAX_NAME];

    if (!*pattern || !(*pattern)[0])
        return 0;

    /* A name stays a part of one file's name. */
    snprintf(name, sizeof name, "%s", request->spec.name ? request->spec.name : "job");
    for (char *byte = name; (byte = strpbrk(byte, "/%{"));)
        *byte = '_';
    files_expand_codes(
        *pattern,
        &(struct percent_codes){.of = {['%'] = "%%", ['x'] = name, ['u'] = user_own_name()}},
        &coded);

    int status = coded.failed
                     ? error_no_memory(error)
                     : number_names((const char *)coded.data, request->columns, &numbered, error);
    if (status == 0 && !(*pattern = keep(request, &numbered)))
        status = error_no_memory(error);
    pack_release(&coded);
    pack_release(&numbered);
    return status;
}

static bool is_shared_by_tasks(const struct job_request *request, const char *pattern)
{
    struct pack text = {0};

    if (request->is_one_task || !pattern || !pattern[0] || template_has_placeholder(pattern))
        return false;
    files_expand_codes(pattern, &(struct percent_codes){.of = {['a'] = "\n"}}, &text);

    bool has_number = !text.failed && strchr((const char *)text.data, '\n');
    pack_release(&text);
    return !has_number && strcmp(pattern, "/dev/null") != 0;
}

static void add_fixed_variables(struct job_request *request)
{
    STRING_LIST_EACH (variable, string_list_of(&request->added_variables)) {
        for (const char *byte = variable; *byte; byte++)
            pack_raw(&request->task_variables, *byte == '%' ? "%%" : byte, 1 + (*byte == '%'));
        pack_u8(&request->task_variables, '\0');
    }
    request->task_variables.failed |= request->added_variables.failed;
}

static int check(const struct job_request *request, bool is_shared, struct error *error)
{
    const Pb__JobSpec *spec = &request->spec;

    if (spec->flags & JOB_SPECULATE && (request->io.output || request->io.errors))
        return error_set(
            error, EINVAL,
            "with --speculate two copies of a task would write its --output or --error");
    if (!files_need_courier(spec))
        return 0;
    if (is_shared || request->io.append)
        return error_set(
            error, EINVAL,
            "tasks on nodes that lack the folder cannot add to one file; give each its "
            "own --output and --error, as with %%a");
    if (access(spec->folder, X_OK) < 0)
        return error_system(error, "cannot copy files to and from %s", spec->folder);
    return 0;
}

int task_io_finish(struct job_request *request, struct error *error)
{
    Pb__TaskIo *io = &request->io;
    struct arena *arena = &request->lists;

    add_fixed_variables(request);
    if (number_all(&request->inputs, request->columns, error) < 0 ||
        number_all(&request->returns, request->columns, error) < 0 ||
        settle_stream(request, &io->output, error) < 0 ||
        settle_stream(request, &io->errors, error) < 0)
        return -1;
    io->base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&pb__task_io__descriptor);
    io->inputs = message_split_strings(string_list_of(&request->inputs), &io->n_inputs, arena);
    io->returns = message_split_strings(string_list_of(&request->returns), &io->n_returns, arena);
    io->variables =
        message_split_strings(string_list_of(&request->task_variables), &io->n_variables, arena);
    if (!io->inputs || !io->returns || !io->variables || request->inputs.failed ||
        request->returns.failed || request->task_variables.failed)
        return error_no_memory(error);
    request->spec.io = protobuf_c_message_get_packed_size(&io->base) > 0 ? io : NULL;

    bool is_shared =
        is_shared_by_tasks(request, io->output) || is_shared_by_tasks(request, io->errors);
    if (check(request, is_shared, error) < 0)
        return -1;
    io->append |= is_shared;
    return 0;
}
