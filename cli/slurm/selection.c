#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/parse.h"
#include "input/array.h"
#include "slurm/rows.h"
#include "slurm/slurm.h"

enum { MOST_NAMED = 1000 * 1000 };

void selection_release(struct selection *selection)
{
    array_release(&selection->jobs);
    pack_release(&selection->users);
    pack_release(&selection->names);
    pack_release(&selection->partitions);
}

static int add_target(struct selection *selection, struct target target, struct error *error)
{
    if (selection->jobs.count == MOST_NAMED)
        return error_set(error, E2BIG, "at most %d jobs and tasks may be named", MOST_NAMED);
    return array_push(&selection->jobs, target) < 0 ? error_no_memory(error) : 0;
}

/* `rest` is what follows the job's number, which it may change. */
static int add_job(struct selection *selection, uint64_t job, char *rest, struct error *error)
{
    struct target target = {.job = job, .has_task = *rest == '_'};
    const char *step = strchr(rest, '.');
    struct array array;

    if (step && strcmp(step, ".batch") != 0)
        return add_target(selection, (struct target){0}, error);
    rest[strcspn(rest, ".]")] = '\0';
    if (!target.has_task)
        return *rest ? error_set(error, EINVAL, "it is no job's number")
                     : add_target(selection, target, error);

    int status = array_parse(rest + 1 + (rest[1] == '['), &array, error);
    while (status == 0 && array_next(&array, &target.task))
        status = add_target(selection, target, error);
    return status;
}

int selection_add_jobs(struct selection *selection, const char *text, struct error *error)
{
    size_t before = selection->jobs.count;

    for (size_t length; *(text += strspn(text, ", ")); text += length) {
        length = strcspn(text, ",[ ");
        if (text[length] == '[')
            length += strcspn(text + length, "]") + (strchr(text + length, ']') != NULL);

        char *word = strndup(text, length), *rest = word;
        uint64_t job = word && isdigit((unsigned char)*word) ? strtoull(word, &rest, 10) : 0;
        int status = !word ? error_no_memory(error)
                     : job == 0 || job > INT64_MAX
                         ? error_set(error, EINVAL, "it is no job's number")
                         : add_job(selection, job, rest, error);
        free(word);
        if (status < 0)
            return error_prefix(error, "Invalid job id %.*s: ", (int)length, text);
    }
    return selection->jobs.count > before ? 0
                                          : error_set(error, EINVAL, "the list of jobs is empty");
}

/* Slurm has these too, and no job of ours is ever in them. */
static const char OTHER_STATES[] = "BF\0BOOT_"
                                   "FAIL\0CF\0CONFIGURING\0CG\0COMPLETING\0DL\0DEADLINE\0PR\0PREEMP"
                                   "TED\0RQ\0REQUEUED\0S\0SUSPENDED\0ST\0STOPPED";

static unsigned states_named(const char *name)
{
    for (unsigned state = 0; state < SLURM_STATES; state++)
        if (strcasecmp(name, slurm_state_name(state)) == 0 ||
            strcasecmp(name, slurm_state_code(state)) == 0)
            return 1U << state;
    STRING_LIST_EACH (other, ((struct string_list){OTHER_STATES, sizeof OTHER_STATES}))
        if (strcasecmp(name, other) == 0)
            return 1U << SLURM_STATES;
    return strcasecmp(name, "all") == 0 ? ~0U : 0;
}

int selection_add_states(struct selection *selection, const char *text, struct error *error)
{
    struct pack names = {0};
    int status = 0;

    slurm_add_items(&names, text);
    STRING_LIST_EACH (name, string_list_of(&names)) {
        selection->states |= states_named(name);
        if (states_named(name) == 0)
            status = error_set(error, EINVAL, "there is no state %s", name);
    }
    pack_release(&names);
    return status;
}

void selection_add_users(struct selection *selection, const char *text)
{
    struct pack users = {0};
    char name[USER_NAME_SIZE];
    long long number;

    slurm_add_items(&users, text);
    STRING_LIST_EACH (user, string_list_of(&users)) {
        bool is_number = parse_integer(user, 0, UINT32_MAX, &number, NULL) == 0;

        if (is_number)
            user_name_of((uid_t)number, name);
        string_list_add(&selection->users, is_number ? name : user);
    }
    pack_release(&users);
}
